"""A Hadoop cluster as a company has it, on loopback: Kerberos, TLS, two NameNodes, and YARN."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import requests

from tests.stack.services import CHECKOUT, SCRIPTS, Stack, family, free_port, wait_for
from tests.wide.cloud.servers import Server

INSTALLED = CHECKOUT / ".stack"
REALM = "peakflow.TEST"
NAMENODES = ("first", "second")
# Most of a small job is the start of its JVMs.
LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none -Djava.net.preferIPv4Stack=true"

_SERVER = f"hadoop/localhost@{REALM}"
_NAMENODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
_KRB5 = """\
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1
default_ccache_name = FILE:{state}/no-ticket

[realms]
{realm} = {{
    kdc = 127.0.0.1:{port}
    kdc_listen = 127.0.0.1:{port}
    kdc_tcp_listen = 127.0.0.1:{port}
    database_name = {state}/principals
    key_stash_file = {state}/stash
}}

[logging]
kdc = STDERR
"""


class SecureCluster(Stack):
    def __init__(self):
        subprocess.run([Path(__file__).with_name("install.sh"), sys.executable], check=True)
        super().__init__()
        self.conf, self.node = self.state / "conf", self.state / "node"
        self.keytab, self.certificate = self.state / "airflow.keytab", self.state / "tls.pem"
        self.krb5_conf = self.state / "krb5.conf"
        self.environment |= {
            "KRB5_CONFIG": str(self.krb5_conf),
            "KRB5_KDC_PROFILE": str(self.krb5_conf),
            "JAVA_TOOL_OPTIONS": f"{LIGHT_JVM} -Djava.security.krb5.conf={self.krb5_conf}",
            "JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1]),
            "HADOOP_HOME": str(self.state),
            "PATH": os.defpath,
        }

    def start_cluster(self):
        self.launch("postgres")
        self._start_kdc()
        self._make_certificate()
        self._write_conf()
        self._run(self._namenode(NAMENODES[0], "-format", "-nonInteractive"))
        shutil.copytree(self.state / NAMENODES[0], self.state / NAMENODES[1])
        for name in NAMENODES:
            self._launch(name, self._namenode(name))
        for name, main in {
            "datanode": "hdfs.server.datanode.DataNode",
            "resourcemanager": "yarn.server.resourcemanager.ResourceManager",
            "nodemanager": "yarn.server.nodemanager.NodeManager",
        }.items():
            self._launch(name, self._java(f"org.apache.hadoop.{main}"))
        for service in self.services.values():
            service.wait()
        self.activate(NAMENODES[0])
        wait_for(lambda: self.yarn("metrics")["clusterMetrics"]["activeNodes"], "YARN's node")

    def activate(self, namenode):
        """Make a NameNode the active one, as a failover controller would."""
        command = self._java("org.apache.hadoop.hdfs.tools.DFSHAAdmin")
        self._run([*command, "-transitionToActive", "--forceactive", namenode])
        self.active = namenode

    def add_principal(self, name, keytab, *options):
        kadmin = INSTALLED / "krb5/sbin/kadmin.local"
        self._run([kadmin, "addprinc", "-randkey", *options, name])
        self._run([kadmin, "ktadd", "-k", keytab, name])

    def yarn(self, path):
        url = f"http://localhost:{self.ports['yarn-web']}/ws/v1/cluster/{path}"
        return requests.get(url, timeout=60).json()

    def applications(self):
        """The newest comes last."""
        found = (self.yarn("apps")["apps"] or {}).get("app", [])
        return sorted(found, key=lambda application: application["id"])

    def logins(self, name="airflow"):
        """How often a principal has been given a first ticket."""
        return len(re.findall(f"AS_REQ.*ISSUE.* {name}@", self.services["kdc"].log.read_text()))

    def in_containers(self):
        return family(self.services["nodemanager"].process)[1:]

    def address(self, name):
        if name not in self.ports:
            self.ports[name] = free_port()
        return f"localhost:{self.ports[name]}"

    def _start_kdc(self):
        self.address("kdc")
        self.krb5_conf.write_text(
            _KRB5.format(realm=REALM, state=self.state, port=self.ports["kdc"])
        )
        programs = INSTALLED / "krb5/sbin"
        self._run([programs / "kdb5_util", "create", "-s", "-P", self.secret("database-password")])
        for principal in (_SERVER, "HTTP/localhost"):
            self.add_principal(principal, self.state / "servers.keytab")
        self.add_principal("airflow", self.keytab)
        self._launch("kdc", [programs / "krb5kdc", "-n"]).wait()
        ticket = self.environment["KRB5CCNAME"] = str(self.state / "administrator.ticket")
        kinit = INSTALLED / "krb5/bin/kinit"
        self._run([kinit, "-k", "-t", self.state / "servers.keytab", "-c", ticket, _SERVER])

    def _make_certificate(self):
        key, store = self.state / "tls.key", self.state / "tls.p12"
        request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -addext"
        names = "subjectAltName=DNS:localhost"
        self._run([*request.split(), names, "-out", self.certificate, "-keyout", key])
        export = "openssl pkcs12 -export -passout pass:for-tests"
        self._run([*export.split(), "-in", self.certificate, "-inkey", key, "-out", store])

    def _write_conf(self):
        for pages in ("hdfs", "datanode", "static"):  # the jars hold none, and WebHDFS needs none
            (self.state / "pages/webapps" / pages).mkdir(parents=True)
        self.conf.mkdir()
        for name, settings in {
            "core-site": {
                "fs.defaultFS": "hdfs://company",
                "hadoop.tmp.dir": self.state / "tmp",
                "hadoop.security.authentication": "kerberos",
            },
            "ssl-server": {
                "ssl.server.keystore.location": self.state / "tls.p12",
                "ssl.server.keystore.type": "pkcs12",
                "ssl.server.keystore.password": "for-tests",
            },
            "hdfs-site": self._hdfs_site(),
            "yarn-site": self._yarn_site(),
            "capacity-scheduler": {
                "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
                "yarn.scheduler.capacity.root.queues": "nightly,full",
                "yarn.scheduler.capacity.root.nightly.capacity": 100,
                # Here an application waits for ever.
                "yarn.scheduler.capacity.root.full.capacity": 0,
                "yarn.scheduler.capacity.root.full.maximum-capacity": 0,
                "yarn.scheduler.capacity.root.full.maximum-applications": 10,
            },
        }.items():
            root = ElementTree.Element("configuration")
            for key, value in settings.items():
                entry = ElementTree.SubElement(root, "property")
                ElementTree.SubElement(entry, "name").text = key
                ElementTree.SubElement(entry, "value").text = str(value)
            ElementTree.ElementTree(root).write(self.conf / f"{name}.xml")

    def _hdfs_site(self):
        keytab = self.state / "servers.keytab"
        proxy = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        (self.state / "edits").mkdir()
        site = {
            "dfs.nameservices": "company",
            "dfs.ha.namenodes.company": ",".join(NAMENODES),
            "dfs.client.failover.proxy.provider.company": proxy,
            "dfs.namenode.shared.edits.dir": (self.state / "edits").as_uri(),
            "dfs.namenode.safemode.extension": 0,
            "dfs.replication": 1,
            "dfs.permissions.enabled": "false",
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "authentication",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "hadoop.http.authentication.kerberos.keytab": keytab,
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.address": self.address("datanode"),
            "dfs.datanode.https.address": self.address("datanode-web"),
            "dfs.datanode.ipc.address": self.address("datanode-ipc"),
        }
        for role in ("namenode", "datanode"):
            site |= {f"dfs.{role}.kerberos.principal": _SERVER, f"dfs.{role}.keytab.file": keytab}
        for name in NAMENODES:
            site[f"dfs.namenode.rpc-address.company.{name}"] = self.address(name)
            site[f"dfs.namenode.https-address.company.{name}"] = self.address(f"{name}-web")
        return site

    def _yarn_site(self):
        site = {
            "yarn.resourcemanager.address": self.address("resourcemanager"),
            "yarn.resourcemanager.webapp.address": self.address("yarn-web"),
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 300,
            "yarn.nodemanager.hostname": "localhost",
            "yarn.nodemanager.address": self.address("nodemanager"),
            "yarn.nodemanager.local-dirs": self.node / "local",
            "yarn.nodemanager.log-dirs": self.node / "logs",
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,PATH",
            "yarn.nodemanager.resource.memory-mb": 8192,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.scheduler.minimum-allocation-mb": 128,
        }
        for role, ports in {
            "resourcemanager": ("scheduler", "resource-tracker", "admin"),
            "nodemanager": ("localizer", "webapp"),
        }.items():
            site[f"yarn.{role}.principal"] = _SERVER
            site[f"yarn.{role}.keytab"] = self.state / "servers.keytab"
            site |= {f"yarn.{role}.{port}.address": self.address(port) for port in ports}
        return site

    def _java(self, main):
        path = f"{self.conf}:{self.state / 'pages'}:{SCRIPTS}:{INSTALLED}/yarn/*"
        return [
            "java",
            "-Xmx256m",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-cp",
            path,
            main,
        ]

    def _namenode(self, name, *arguments):
        own = f"-Ddfs.ha.namenode.id={name}", f"-Ddfs.namenode.name.dir=file://{self.state / name}"
        return [*self._java(_NAMENODE), *own, *arguments]

    def _launch(self, name, command):
        server = Server(name, command, self.environment, self.state, self.ports[name])
        self.services[name] = server
        server.launch()
        return server

    def _run(self, command):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr[-5000:]
