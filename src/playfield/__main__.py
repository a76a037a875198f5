import sys

from playfield.cli.main import main

sys.exit(main())
