"""``python -m bayesirt``."""

from bayesirt.cli import main

raise SystemExit(main())
