"""What a `geometry` result puts into its folder."""

from neurovalue.report._geometry_claim_tables import CLAIM_TABLES
from neurovalue.report._geometry_figures import FIGURES, drawings
from neurovalue.report._geometry_tables import TABLES
from neurovalue.report._layout import Layout

LAYOUT = Layout(FIGURES, drawings, TABLES | CLAIM_TABLES)
