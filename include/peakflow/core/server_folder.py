"""The private folder in which a run's steps, its Spark server and its keeper meet."""

ALIVE = "alive"  # the keeper holds a lock on it
LEASE = "lease"  # a named pipe, which a step holds open while it uses the server
PORT = "port"  # there once the server listens
TOKEN = "token"
SETTINGS = "settings"  # a digest of what the server was started with
LOG = "log"

# What steps write to the lease. One that closes it while it is taken has died: the server ends.
TAKEN, KEPT, FINISHED, ABORTED = b"+", b"-", b".", b"!"
# The keeper's last line in the log, if the server has ended by itself.
ENDED = "spark-submit ended with the code "
