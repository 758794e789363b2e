#!/usr/bin/env bash
# Parka's main job, on the 336,776 flights that left New York in 2013 (nycflights13, CC0).
# Usage: demo.sh FOLDER_WITH_PARKA FLIGHTS_CSV WORK_FOLDER
set -euo pipefail
PATH="$(realpath "$1"):$PATH"
flights=$(realpath "$2")
mkdir -p "$3"
cd "$3"
rm -rf flights parka-warehouse
ln -sf "$flights" flights.csv

say() { printf '\n# %s\n' "$1"; }
run() {
  printf '$ %s\n' "$1"
  eval "$1" 2>&1
}

say "Load the CSV into a new merge-on-read table, with a revision number to order corrections by."
run "sed '1s/\$/,revision/; 1!s/\$/,1/' flights.csv > load.csv"
run "parka write flights load.csv --key carrier,flight,time_hour --ordering revision \\
    --partition-by origin --type mor --null NA"
loaded=$(parka timeline flights --format csv | tail -n 1 | cut -d, -f1)

say "Correct three arrival delays. The last correction is stale: its revision is 0."
awk -F, -v OFS=, 'NR > 1 { $9 = NR; $20 = NR < 4 ? 2 : 0 } { print } NR == 4 { exit }' \
  load.csv > corrections.csv
run "cut -d, -f9-11,13,19-20 corrections.csv"
run "parka write flights corrections.csv"

say "Name the table in SQL, and delete a carrier."
run "parka sql -c \"CREATE TABLE flights USING hudi LOCATION 'flights'\""
run "parka sql -c \"DELETE FROM flights WHERE carrier = 'HA'\""

say "Query it."
run "parka sql -c \"SELECT origin, count(*) AS flights, count(DISTINCT carrier) AS carriers,
    round(avg(arr_delay), 1) AS delay FROM flights GROUP BY origin ORDER BY origin\""

say "The corrected flights now, and as they were after the load."
corrected="--columns carrier,flight,arr_delay,revision \\
    --where \"month = 1 AND day = 1 AND dep_time < 543\""
run "parka read flights $corrected"
run "parka read flights --as-of $loaded $corrected"
run "parka sql -c \"SELECT count(*) AS flights, sum(arr_delay) AS delay
    FROM flights TIMESTAMP AS OF '$loaded'\""

say "Each write was one commit."
run "parka timeline flights"
