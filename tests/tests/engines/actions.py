"""What the tests ask of an engine.  It runs in the Python process of the Spark harness."""

import atexit
import json
import subprocess
import time
from pathlib import Path


def run_sql(session, sql):
    return session.sql(sql).collect()


def files_read(session, sql):
    """Each scan's name, and the files that it read."""
    query = session.sql(sql)
    query.collect()
    scans = query._jdf.queryExecution().executedPlan().collectLeaves()
    for scan in (scans.apply(index) for index in range(scans.size())):
        for name in ["numFiles", "numSplits"]:
            if scan.metrics().contains(name):
                yield [scan.nodeName(), scan.metrics().apply(name).value()]


def run_dbt(_session, project):
    """dbt-spark's session method finds the Spark session of this process."""
    from dbt.cli.main import dbtRunner

    arguments = ["run", "--project-dir", project, "--profiles-dir", project, "--quiet"]
    outcome = dbtRunner().invoke([*arguments, "--no-send-anonymous-usage-stats"])
    if outcome.exception:
        raise outcome.exception
    return [[model.node.name, str(model.status), model.message] for model in outcome.result]


def configure_trino(folder, home, port, s3_port):
    (folder / "plugin").mkdir()
    for plugin in ["iceberg", "delta-lake"]:
        (folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
    everything = ["SELECT", "INSERT", "UPDATE", "DELETE", "OWNERSHIP", "GRANT_SELECT"]
    tables = [
        {"table": "filtered", "filter": "g = 0"},
        {"table": "masked", "columns": [{"name": "g", "mask": "0"}]},
        {},
    ]
    files = {
        "config.properties": f"coordinator=true\nhttp-server.http.port={port}\n"
        f"discovery.uri=http://127.0.0.1:{port}\nnode.bind-ip=127.0.0.1\n"
        f"node.internal-address=127.0.0.1\nplugin.dir={folder}/plugin",
        "access-control.properties": "access-control.name=file\n"
        "security.config-file=etc/rules.json",
        "rules.json": json.dumps({"tables": [{"privileges": everything, **t} for t in tables]}),
        "catalog/ice.properties": "connector.name=iceberg\n"
        "iceberg.catalog.type=TESTING_FILE_METASTORE\n"
        f"hive.metastore.catalog.dir=file://{folder}/ice",
        "catalog/delta.properties": "connector.name=delta_lake\nhive.metastore=file\n"
        f"hive.metastore.catalog.dir=file://{folder}/delta\n"
        f"hive.s3.endpoint=http://127.0.0.1:{s3_port}\nhive.s3.path-style-access=true\n"
        "hive.s3.aws-access-key=test\nhive.s3.aws-secret-key=test\n"
        "delta.enable-non-concurrent-writes=true",
    }
    (folder / "etc/catalog").mkdir(parents=True)
    for name, text in files.items():
        (folder / "etc" / name).write_text(text)


class Trino:
    """A Trino server that stands in for the session, and stops with this process."""

    def __init__(self, prefix, port, s3_port):
        from trino.dbapi import connect

        folder, home = Path("trino").absolute(), Path(prefix) / "opt/trino-server"
        folder.mkdir()
        configure_trino(folder, home, port, s3_port)
        command = [f"{prefix}/bin/java", "-XX:TieredStopAtLevel=1", "-Xmx3g"]
        command += ["-XX:ReservedCodeCacheSize=256m", "-Djdk.attach.allowAttachSelf=true"]
        command += ["-Dconfig=etc/config.properties", "-Dnode.environment=test"]
        command += ["-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
        log = folder / "trino.log"
        with log.open("w") as output:
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        atexit.register(server.kill)
        while "SERVER STARTED" not in log.read_text():
            if server.poll() is not None:
                raise RuntimeError(log.read_text()[-4000:])
            time.sleep(0.5)
        self.cursor = connect(host="127.0.0.1", port=port, user="test").cursor()

    def sql(self, sql):
        self.cursor.execute(sql)
        return self

    def collect(self):
        return self.cursor.fetchall()


def answer(session, request):
    action, argument = json.loads(request)
    run = {"sql": run_sql, "files": files_read, "dbt": run_dbt}[action]
    try:
        return {"Ok": [list(row) for row in run(session, argument)]}
    except Exception as error:  # noqa: BLE001 - each engine has errors of its own
        lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
        return {"Err": "\n".join(lines)}
