import sys

sys.exit(1 if sys.argv[1] == "2027-01-03" else 0)
