"""Files whose footer says that Spark wrote them in the Julian calendar. Spark is the reference."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import data_files

SPARK = "org.apache.spark."
LEGACY = {"version": "3.5.7", "legacyDateTime": "", "timeZone": "America/Los_Angeles"}
INSTANT = pa.timestamp("us", "UTC")
# As stored and as meant: 1582-01-01, which is midnight in Los Angeles for the timestamps.
JULIAN_DAY, DAY = -141704, -141714
JULIAN_TIME, TIME = -12243196799876544, -12244061221876544


def declare(table, footer):
    return table.replace_schema_metadata({SPARK + key: value for key, value in footer.items()})


def rows_with(day, time):
    days, times = pa.array([day, None, 19000], pa.date32()), pa.array([time, None, 5], INSTANT)
    return pa.table(
        {
            "id": [1, 2, 3],
            "d": days,
            "t": times,
            "local": pa.array([JULIAN_TIME] * 3, pa.timestamp("us")),
            "s": pa.StructArray.from_arrays([pa.array([JULIAN_DAY] * 3), days], ["n", "d"]),
            "l": pa.ListArray.from_arrays([0, 2, 2, 3], times),
        }
    )


@pytest.mark.parametrize(
    ("footer", "day", "time"),
    [
        (LEGACY, DAY, TIME),
        ({"version": "2.4.8", "timeZone": "UTC"}, DAY, JULIAN_TIME - 864_000_000_000),
        ({"version": "3.5.7", "legacyINT96": "", "timeZone": "UTC"}, JULIAN_DAY, JULIAN_TIME),
        ({}, JULIAN_DAY, JULIAN_TIME),
    ],
)
def test_input_is_read_in_the_calendar_that_it_declares(parka, footer, day, time):
    parka.write("t", declare(rows_with(JULIAN_DAY, JULIAN_TIME), footer), "--key=id")
    assert parka.rows("t") == rows_with(day, time).to_pylist()


@pytest.mark.parametrize(("key", "time"), [("legacyINT96", TIME), ("legacyDateTime", JULIAN_TIME)])
def test_int96_has_a_declaration_of_its_own(parka, key, time):
    footer = {"version": "3.5.7", key: "", "timeZone": LEGACY["timeZone"]}
    rows = declare(pa.table({"id": [1], "t": pa.array([JULIAN_TIME], INSTANT)}), footer)
    pq.write_table(rows, parka.folder / "in.parquet", use_deprecated_int96_timestamps=True)
    parka.write("t", "in.parquet", "--key=id")
    assert parka.arrow("t")["t"].cast(pa.int64()).to_pylist() == [time]


def test_sql_refuses_only_the_legacy_dates_that_it_would_misread(parka):
    pq.write_table(declare(rows_with(JULIAN_DAY, 5), LEGACY), parka.folder / "in.parquet")
    for column in ("d", "s"):
        query = f"SELECT min({column}) FROM parquet.`in.parquet`"
        assert "legacy calendar" in parka.sql_fails(query)
    for query in (
        "SELECT id FROM f WHERE d IS NULL",
        "SELECT id FROM f ORDER BY d",
        "SELECT * FROM f UNION ALL SELECT * FROM f",
        "SELECT id FROM range(3) r WHERE EXISTS (SELECT 1 FROM f WHERE day(d) = r.id)",
    ):
        view = "CREATE TEMP VIEW f AS SELECT id, d FROM parquet.`in.parquet`;"
        assert "legacy calendar" in parka.sql_fails(view + query)
    renamed = "SELECT min(day) FROM read_parquet('in.parquet') AS t(id, day)"
    assert "legacy calendar" in parka.sql_fails(renamed, "--dialect=duckdb")
    assert parka.sql("SELECT count(t), count(l), max(id) FROM parquet.`in.parquet`") == [(2, 3, 3)]


def test_a_base_file_is_searched_and_rewritten_by_its_true_dates(parka):
    rows = pa.table({"id": [1, 2], "d": pa.array([JULIAN_DAY] * 2, pa.date32()), "n": [0, 0]})
    parka.write("t", rows, "--key=id")
    (path,) = data_files(parka.folder / "t", "*.parquet")
    stored = pq.read_table(path)
    # Padded, so that the file is no shorter than the one that was committed.
    pq.write_table(declare(stored, LEGACY | {"padding": "x" * 4000}), path)
    day = dt.date(1582, 1, 1)
    assert len(parka.rows("t", f"--where=d = DATE '{day}'")) == 2
    parka.write("t", [{"id": 2, "d": day, "n": 1}])
    assert parka.rows("t") == [{"id": 1, "d": day, "n": 0}, {"id": 2, "d": day, "n": 1}]


def test_a_zone_that_the_footer_lacks_is_asked_for(parka):
    source = parka.parquet(declare(rows_with(JULIAN_DAY, JULIAN_TIME), {"version": "2.4.8"}))
    parka.variables["TZ"] = ""
    assert "Set TZ" in parka.fails("write", "t", source, "--key=id")
    parka.write("modern", declare(rows_with(JULIAN_DAY, 0), {"version": "2.4.8"}), "--key=id")
    parka.variables["TZ"] = LEGACY["timeZone"]
    parka.write("t", source, "--key=id")
    assert parka.rows("t") == rows_with(DAY, TIME).to_pylist()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"])
@pytest.mark.parametrize("zone", ["UTC", "Europe/Amsterdam", "Asia/Manila", "GMT-03:30"])
def test_parka_reads_what_spark_reads(parka, java, zone, kind):
    folder = parka.folder / "legacy"
    settings = {
        "spark.sql.session.timeZone": zone,
        "spark.sql.parquet.outputTimestampType": kind,
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
        "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
    }
    java.sql(
        f"""INSERT OVERWRITE DIRECTORY '{folder}' USING parquet
            SELECT id, date_from_unix_date(int(id * 353 - 719000)) AS d,
                   timestamp_seconds(id * 30500017 - 62100000000) AS t
            FROM range(0, 2000, 1, 1)""",
        settings,
    )
    (path,) = folder.glob("*.parquet")
    seen = java.sql(f"SELECT id, unix_date(d) AS d, unix_micros(t) AS t FROM parquet.`{path}`")
    parka.write("t", str(path), "--key=id")
    table = parka.arrow("t").sort_by("id")
    assert table["d"].cast(pa.int32()).to_pylist() == [row["d"] for row in seen]
    micros = table["t"].cast(pa.timestamp("us", table["t"].type.tz)).cast(pa.int64())
    assert micros.to_pylist() == [row["t"] for row in seen]
