"""The files and messages by which a run's steps, its Spark server and its keeper communicate."""

ALIVE = "alive"  # the keeper holds a lock on it
LEASE = "lease"  # a named pipe, which a step holds open while it uses the server
PORT = "port"  # written once the server listens
TOKEN = "token"
SETTINGS = "settings"  # a digest of what the server was started with
LOG = "log"

# Steps write these to the lease. If the pipe closes after TAKEN, the step died and the server ends.
TAKEN, KEPT, FINISHED, ABORTED = b"+", b"-", b".", b"!"
# The keeper's last line in the log, if the server has ended by itself.
ENDED = "spark-submit ended with the code "
