"""The real-time loop and the devices. It knows no task. Only its `.pxd` files are public."""
