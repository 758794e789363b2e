-- The benchmark input, for DuckDB. Every value is a hash of the row number.
-- Before running: SET VARIABLE n = 10000000::BIGINT;  It writes five Parquet files to the current folder.
-- Table: record key uuid, ordering field ts, partitioned by city (10 values).
-- One argument to hash(): with several, the draws of a row are correlated.
CREATE MACRO draw(i, stream) AS hash(i::BIGINT * 128 + stream);
CREATE MACRO trip(i, version) AS {
  'ts': (1700000000000 + i * 10 + version::BIGINT * 1000000000)::BIGINT,
  'uuid': md5(i::VARCHAR)::UUID::VARCHAR,
  'rider': 'rider-' || (draw(i, 1) % 1000000),
  'driver': 'driver-' || (draw(i, 2) % 50000),
  'begin_lat': (draw(i, 3) % 180000000) / 1e6 - 90,
  'begin_lon': (draw(i, 4) % 360000000) / 1e6 - 180,
  'end_lat': (draw(i, 5) % 180000000) / 1e6 - 90,
  'end_lon': (draw(i, 6) % 360000000) / 1e6 - 180,
  'fare': (draw(i, 7 + 16 * version) % 20000) / 100,
  'status': ['requested', 'started', 'paid', 'refunded'][1 + (draw(i, 8 + 16 * version) % 4)::INT],
  'passengers': (1 + draw(i, 9) % 6)::INT,
  'city': 'city_' || (draw(i, 10) % 10)
};

-- The initial load.
COPY (SELECT unnest(trip(i, 0)) FROM range(getvariable('n')) r(i)) TO 'base.parquet';

-- 1% of the rows change (ts, fare, status), spread over the whole table, and 0.1% are new.
COPY (SELECT unnest(trip(i, 1)) FROM range(getvariable('n') * 1001 // 1000) r(i)
      WHERE i >= getvariable('n') OR draw(i, 11) % 100 = 0) TO 'upsert_spread.parquet';

-- The same amount, but the changes fall in the newest 5% of the rows.
COPY (SELECT unnest(trip(i, 2)) FROM range(getvariable('n') * 95 // 100, getvariable('n') * 1001 // 1000) r(i)
      WHERE i >= getvariable('n') OR draw(i, 12) % 5 = 0) TO 'upsert_recent.parquet';

-- 1% of the rows change in every column but the key and the partition.
COPY (SELECT t.* REPLACE (md5(i::VARCHAR)::UUID::VARCHAR AS uuid, 'city_' || (draw(i, 10) % 10) AS city), FROM
      (SELECT i, trip(i + 2 * getvariable('n'), 3) AS t FROM range(getvariable('n')) r(i) WHERE draw(i, 13) % 100 = 0))
  TO 'upsert_all_columns.parquet';

-- One streaming commit: 1,000 changed rows.
COPY (SELECT unnest(trip(i * (getvariable('n') // 1000), 4)) FROM range(1000) r(i)) TO 'upsert_small.parquet';
