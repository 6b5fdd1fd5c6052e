"""An application that needs no executors: print TEXT, exit CODE, or hold until released."""

import os
import sys
import time

action, *values = sys.argv[1:]
if action == "print":
    print("app says", *values)
elif action == "exit":
    sys.exit(int(values[0]))
else:
    while not os.path.exists("/tmp/release"):
        time.sleep(0.2)
