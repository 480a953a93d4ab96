import sys

from edgeiris_device.cli import main

sys.exit(main())
