# The suites of `make test-long`. `make test-long SUITES="turns asan"` runs only those, and one that
# fails doesn't stop the others. Split a suite that takes over 30 minutes on two cores.

# Each of these runs the tests marked `long` in its paths. Together they cover every folder.
PYTEST_SUITES := common storage pauses kerberos core damage order locks engine health catalogs \
  connectors sql tpc scenarios packages reference turns readers hudi0 flink hbase
paths-common := tests/common tests/format tests/cli
paths-kerberos := tests/storage/test_kerberos.py
paths-pauses := tests/storage/test_remote_faults.py::test_nor_can_one_paused_at_any_other_request
paths-storage := tests/storage --ignore=$(paths-kerberos) --deselect=$(paths-pauses)
paths-catalogs := tests/catalog
paths-locks := tests/core/test_lock_services.py
paths-damage := tests/core/test_damage_sweep.py
paths-order := tests/core/test_order_independence.py
paths-core := tests/core $(addprefix --ignore=,$(paths-damage) $(paths-order) $(paths-locks))
paths-health := tests/engine/test_health.py
paths-engine := tests/engine --ignore=$(paths-health)
paths-connectors := tests/connectors
paths-tpc := tests/sql/test_tpc.py
paths-scenarios := tests/sql/test_scenarios.py
paths-sql := tests/sql $(addprefix --ignore=,$(paths-tpc) $(paths-scenarios))
paths-packages := tests/python
paths-turns := tests/reference/test_turns_with_java.py
paths-readers := tests/reference/test_other_readers.py
paths-hudi0 := tests/reference/test_turns_with_hudi0.py
paths-flink := tests/reference/test_turns_with_flink.py
paths-hbase := tests/reference/test_turns_through_hbase.py
paths-reference := tests/reference \
  $(foreach suite,turns readers hudi0 flink hbase,--ignore=$(paths-$(suite)))

# These take the long tests that have their marker, from every folder.
MARKED_SUITES := azure gcs iceberg

ALL_SUITES := quick sweeps hudi0-sweeps upgrade-sweeps erase-sweeps iceberg-sweeps histories \
  $(PYTEST_SUITES) $(MARKED_SUITES) spark-3.5 spark-4.0 zones presets asan asan-sweeps tsan
SUITES ?= $(ALL_SUITES)
.PHONY: test-long $(ALL_SUITES:%=suite-%) sanitized-tests sanitized-sweeps

test-long:
	$(if $(filter-out $(ALL_SUITES),$(SUITES)),$(error SUITES takes any of: $(ALL_SUITES)))
	@$(MAKE) --no-print-directory --keep-going -j1 $(SUITES:%=suite-%)

suite-quick: test

suite-sweeps: test-programs
	$(SHARDED_UNIT_TESTS) --gtest_filter='Long*:-*/Upgrade*:LongHudi0*:LongErase*:LongIceberg*'

suite-iceberg-sweeps: test-programs
	$(SHARDED_UNIT_TESTS) --gtest_filter='LongIceberg*'

suite-erase-sweeps: test-programs
	$(SHARDED_UNIT_TESTS) --gtest_filter='LongErase*'

suite-hudi0-sweeps: test-programs
	$(SHARDED_UNIT_TESTS) --gtest_filter='LongHudi0*'

suite-upgrade-sweeps: test-programs
	$(SHARDED_UNIT_TESTS) --gtest_filter='Long*/Upgrade*'

suite-histories: test-programs
	export PARKA_FIRST_SEED=1000 PARKA_SEEDS=4000; $(SHARDED_UNIT_TESTS) --gtest_filter='Histories*'
	export PARKA_COMMITS=10000; $(SHARDED_UNIT_TESTS) --gtest_filter='*TheLastCommit*'

# What a suite needs installed, if that isn't Hadoop's jars.
parts-readers := daft moto trino
parts-tpc := tpc
parts-hudi0 := java-8 parquet-avro java-client-0.11.1 $(addprefix spark-,3.0.3 3.1.2 3.2.4 3.3.4) \
  $(addprefix hudi-,0.9.0 0.10.0 0.12.2 0.13.1)
parts-flink := java-8 hdfs flink hudi-flink spark-3.3.4 spark-3.2.4 hudi-0.13.1
parts-hbase := java-8 hbase hdfs spark-3.2.4 hudi-0.13.1
parts-kerberos := hdfs hive-4
parts-locks := moto hudi-aws aws-for-java java-client-0.15.0
parts-catalogs := $(parts-locks) hdfs hive-4
parts-iceberg := moto hdfs hive-4

$(PYTEST_SUITES:%=suite-%): suite-%: test-tools test-programs
	@$(TOOLCHAIN) install $(or $(parts-$*),s3a hdfs)
	$(PYTEST) -m "long $(MARKED_SUITES:%=and not %)" $(paths-$*)

$(MARKED_SUITES:%=suite-%): suite-%: test-tools test-programs
	@$(TOOLCHAIN) install $(or $(parts-$*),azurite)
	$(PYTEST) -m "long and $*"

# Parka's jar on each Spark: beside Hudi's, and on separate executors.
parts-spark-3.5 := s3a spark-kafka
parts-spark-4.0 := spark-4 hudi-for-spark-4
suite-spark-3.5 suite-spark-4.0: suite-spark-%: test-tools
	@$(TOOLCHAIN) install $(parts-spark-$*)
	$(MAKE) --no-print-directory jar SPARKS=$*
	PARKA_SPARK=$* $(PYTEST) tests/jvm

# East of UTC by a fraction of an hour, and west with summer time.
ZONES ?= Asia/Kolkata America/Los_Angeles
suite-zones: test-tools test-programs
	printf '%s\n' $(ZONES) | xargs -P 2 -I{} env PARKA_ZONE={} $(PYTEST) -m "java and not long"

# The debug build compiles each file alone, so it finds the includes that a release build lets pass.
suite-presets: test-tools
	$(MAKE) --no-print-directory PRESET=debug test-programs
	$(MAKE) --no-print-directory PRESET=minimal build
	$(PYTEST) -m long tests/test_minimal_build.py

TSAN_SUPPRESSIONS := $(CURDIR)/tests/support/tsan.supp
# A report ends the process with status 66, which no test expects. Address randomization is off,
# because the sanitizers can't lay out their memory under the wider kind that newer kernels have.
# By default ThreadSanitizer sleeps a second at each exit, and the tests start thousands of programs.
SANITIZED_MAKE = ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66:print_stacktrace=1 \
  TSAN_OPTIONS=exitcode=66:halt_on_error=1:atexit_sleep_ms=0:suppressions="'$(TSAN_SUPPRESSIONS)'" \
  setarch --addr-no-randomize $(MAKE) --no-print-directory
# These run the program. Tests of the Python package would need a sanitizer in Python's process.
SANITIZED_TESTS ?= $(wildcard $(patsubst %,tests/*/test_%.py,answers follow indexes ingest input \
  key_search model order_independence parquet_pages queries released services sql write))

suite-asan suite-tsan: suite-%: test-tools
	$(SANITIZED_MAKE) PRESET=$* WERROR=OFF sanitized-tests

suite-asan-sweeps:
	$(SANITIZED_MAKE) PRESET=asan WERROR=OFF sanitized-sweeps

# These run one thread at a time, so only AddressSanitizer can find anything in them.
SWEEPS := *Sweep.*:Histories.*

# The usual thousand histories would take most of an hour.
sanitized-sweeps: test-programs
	export PARKA_SEEDS=50; $(SHARDED_UNIT_TESTS) --gtest_filter='$(SWEEPS):-Long*'

# The deepest SQL needs a larger stack, since a sanitizer pads every frame.
sanitized-tests: test-programs
	status=0; $(SHARDED_UNIT_TESTS) --gtest_filter='-Long*:$(SWEEPS)' || status=1; \
	ulimit -s 65536; printf '%s\n' $(SANITIZED_TESTS) | \
	  xargs -P 2 -n 1 env $(PYTEST) -m "not java and not long" && exit $$status
