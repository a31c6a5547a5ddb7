"""`python -m neurovalue`."""

from neurovalue.cli import main

if __name__ == "__main__":
    main()
