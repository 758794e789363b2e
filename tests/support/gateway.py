"""A JVM of its own, whose classes are called through Py4J."""

import os
import sys
from unittest import mock

from tools.catalog_servers import SMALL_JVM
from tools.toolchain import PARTS

JAVA_8 = PARTS["java-8"].folder / "bin" / "java"


def jars(*parts):
    return [f"{PARTS[part].folder}/*" for part in parts]


class Gateway:
    def __init__(self, scratch, path, flags=(), java=SMALL_JVM[0], variables=None):
        sys.path.append(str(PARTS["spark"].folder))
        from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

        self.scratch = scratch
        self.log = (scratch / "jvm.log").open("w")
        with mock.patch.dict(os.environ, variables or {}):
            port, self.process = launch_gateway(
                jarpath=str(next((PARTS["spark"].folder / "pyspark" / "jars").glob("py4j-*.jar"))),
                classpath=os.pathsep.join(map(str, path)),
                java_path=str(java),
                javaopts=[*SMALL_JVM[1:], "-Duser.timezone=UTC", *flags],
                cwd=scratch,
                die_on_exit=True,
                return_proc=True,
                redirect_stdout=self.log,
                redirect_stderr=self.log,
            )
        parameters = GatewayParameters(port=port, auto_convert=True)
        self.gateway = JavaGateway(gateway_parameters=parameters)
        self.classes = self.gateway.jvm
        self.apache = self.classes.org.apache
        self.hudi = self.apache.hudi

    def stop(self):
        # Or its objects would call it as they go.
        self.gateway._gateway_client.is_connected = False
        self.process.kill()
        self.process.wait()

    def find(self, name):
        return getattr(self.classes, name)

    def properties(self, options):
        properties = self.hudi.common.config.TypedProperties()
        for key, value in options.items():
            properties.setProperty(key, str(value))
        return properties
