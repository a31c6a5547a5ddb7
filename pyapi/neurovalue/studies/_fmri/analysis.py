"""From a checked sample to maps and the measures of regions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurovalue.fmri._design import DesignMatrix
from neurovalue.resampling import Resampler
from neurovalue.studies._fmri.contrasts import check_own
from neurovalue.studies._fmri.first_level import FirstLevel, first_level, mappable
from neurovalue.studies._fmri.regions import measure_regions, other_maps
from neurovalue.studies._fmri.request import Questions, Sample
from neurovalue.studies._fmri.result import FmriSettings, Map, Region
from neurovalue.studies._fmri.sample import ScannedSubject
from neurovalue.studies._fmri.second_level import second_level
from neurovalue.studies._fmri.selection import Selection, all_terms, read_regions, select
from neurovalue.studies._fmri.series import declined_of


@dataclass(frozen=True, kw_only=True)
class Mapped:
    """The maps, and the regions to measure. A region's series has only the last two fields."""

    level: FirstLevel | None = None
    tables: dict[str, Map] = field(default_factory=dict)
    images: dict[str, Any] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each map or region that is absent could not be made."""
    selections: list[Selection]
    declined: str | None
    """Why effects are not in percent signal change, if they are not."""


@dataclass(frozen=True)
class ScanAnalysis:
    sample: Sample
    questions: Questions
    settings: FmriSettings
    resampler: Resampler

    def run(self) -> tuple[Mapped, list[Region]]:
        people = self.sample.people
        for subject in people:
            check_own(subject, self._design_of(subject), self.sample.contrasts)
        mapped = self._map_images() if self.sample.images else self._take_series()
        measured = measure_regions(
            people,
            self._design_of,
            mapped.selections,
            mapped.level,
            mapped.declined,
            self.settings,
            self.resampler,
        )
        return mapped, measured

    def _design_of(self, subject: ScannedSubject) -> DesignMatrix:
        contrasts = self.sample.contrasts.values()
        return subject.design(contrasts, self.sample.is_paper, self.settings.response)

    def _map_images(self) -> Mapped:
        sample = self.sample
        settings = self.settings
        n_people = len(sample.people)
        given = read_regions(self.questions.regions, sample.images[0])
        level = first_level(
            sample.people,
            self._design_of,
            sample.contrasts,
            self.questions.mask,
            settings,
            self.resampler,
        )
        skipped: dict[str, str] = {}
        contrasts = mappable(sample.contrasts, level, n_people, skipped)
        tables, images = second_level(level, contrasts, n_people > 1, settings, self.resampler)
        selections = select(
            level, contrasts, given, sample.is_paper, n_people, settings.p_voxel, skipped
        )
        return Mapped(
            level=level,
            tables=tables,
            images=images | other_maps(level, selections),
            skipped=skipped,
            selections=selections,
            declined=level.declined,
        )

    def _take_series(self) -> Mapped:
        series = [np.asarray(run.source) for person in self.sample.people for run in person.runs]
        terms = all_terms(self.sample.contrasts, self.sample.is_paper)
        whole = Selection("series", "given", "the table's series", terms, ())
        return Mapped(selections=[whole], declined=declined_of(series))
