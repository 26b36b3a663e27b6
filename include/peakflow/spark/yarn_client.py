"""A `spark-submit` script that counts YARN's nodes (`nodes`) or kills applications (`kill TAG`).

It starts no application. It runs with a job's own conf and login, so it reaches the same cluster as
the same user.
"""

import sys
from typing import Any

from pyspark import SparkContext

# Without these timeouts, Hadoop would try an absent ResourceManager for 15 minutes.
_TIMEOUTS = {
    "yarn.resourcemanager.connect.max-wait.ms": "20000",
    "yarn.resourcemanager.connect.retry-interval.ms": "2000",
    "ipc.client.connect.max.retries": "1",
}


def main(action: str, tag: str = "") -> None:
    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    hadoop, spark = jvm.org.apache.hadoop, jvm.org.apache.spark
    conf = hadoop.yarn.conf.YarnConfiguration(spark.deploy.SparkHadoopUtil.get().conf())
    for name, value in _TIMEOUTS.items():
        conf.set(name, value)
    yarn = hadoop.yarn.client.api.YarnClient.createYarnClient()
    yarn.init(conf)
    yarn.start()
    if action == "nodes":
        print(f"NodeManagers: {yarn.getYarnClusterMetrics().getNumActiveNodeManagers()}")
        return
    found = [each.getApplicationId() for each in yarn.getApplications(None, None, {tag})]
    for application in found:
        yarn.killApplication(application)
        # Only an application that ends by itself removes what was uploaded for it.
        if own := spark.SparkConf().get("spark.yarn.stagingDir", ""):
            user = hadoop.security.UserGroupInformation.getCurrentUser().getShortUserName()
            home = hadoop.fs.Path(own, user)
        else:
            home = hadoop.fs.FileSystem.get(conf).getHomeDirectory()
        staged = hadoop.fs.Path(home, f".sparkStaging/{application.toString()}")
        staged.getFileSystem(conf).delete(staged, True)


if __name__ == "__main__":
    main(*sys.argv[1:])
