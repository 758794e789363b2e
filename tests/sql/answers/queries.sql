-- Queries that probe Spark's grammar and analyzer. tools/spark_answers/queries.py has the format.

-- Operator precedence
SELECT 2 + 3 * 4 - 6 / 4, 7 - 2 - 1, 24 / 4 / 2, 17 % 5 * 2, 17 div 5 * 2
SELECT 1 | 2 & 4, 6 ^ 3 & 5, 1 | 6 ^ 3, 1 + 2 & 6, ~1 + 1
SELECT 1 + 2 || 3, 1 || 2 + 3, 2 * 3 || 4 * 5
SELECT - 2 * 3, - - 2, -(-2), + - 2, 3 - -2, -(2)
SELECT NOT true AND false, NOT (true AND false), true OR true AND false, ! true OR true
SELECT NOT 1 = 2, NOT 1 IN (2, 3), NOT NULL IS NULL, NOT 'a' LIKE 'b'
SELECT 1 < 2 = true, 1 = 1 = true, 1 = 2 IS NULL, 1 + NULL IS NULL
SELECT 2 BETWEEN 1 AND 3 AND false, 2 NOT BETWEEN 3 AND 1, 1 + 1 BETWEEN 1 + 1 AND 2 * 2
SELECT 5 & 3 = 1, 5 | 3 > 6, 'a' || 'b' = 'ab', 'a' || 'b' LIKE 'a_'
SELECT 1 == 1, 1 != 2, 1 <> 1, 1 !> 2, 1 !< 2, NULL <=> NULL
SELECT a IS TRUE, a IS NOT TRUE, a IS FALSE, a IS NOT FALSE, a IS UNKNOWN, a IS NOT UNKNOWN FROM VALUES (true), (false), (NULL) t(a)
SELECT k IS DISTINCT FROM 2, k IS NOT DISTINCT FROM NULL FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT x LIKE ANY ('a%', '%c'), x LIKE ALL ('%', '_'), x NOT LIKE ANY ('a', 'b'), x NOT LIKE ALL ('a', NULL), x ILIKE SOME ('A', 'B') FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT 'a_b' LIKE 'a#_b' ESCAPE '#', 'a%' LIKE 'a\\%', 'ab' RLIKE '^a', 'ab' NOT REGEXP 'c', 'AB' NOT ILIKE 'a%'
SELECT (1, 'a') = (1, 'a'), (1, 2) < (1, 3), (1, 2) IN ((1, 2), (3, 4))
SELECT 1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, NULL), NULL IN (1), '1' IN (1, 2.0)
SELECT -s.a, -xs[0], xs[0] * xs[1] FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT CASE WHEN k > 1 THEN 1 ELSE 2 END + 1, CASE k WHEN 1 THEN 'one' WHEN NULL THEN 'null' END FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)

-- Literals
SELECT 1, 2147483647, 2147483648, -2147483648, 9223372036854775807, 9223372036854775808, -9223372036854775808
SELECT 1Y, 1S, 1L, 1F, 1D, 1BD, 1y, -128Y
SELECT 1.0, 1., .5, 0.50, 00.10, 007, 0.000, 123456789012345678901234567890.12345678
SELECT 1e2, 1E-2, 1.5e+3, 1e2BD, 1.5e-3BD, 1e2F, .1e1
SELECT 1e7, 9999999.0D, 0.001D, 0.0001D, -0.0D, -0.0, 0.1F, 0.0000001
SELECT 'it\'s', "double", 'a' 'b' "c", 'it''s', "say \"x\""
SELECT 'a\tb', 'a\nb', 'a\\b', '\u00e9', '\101', '\%', '\_', '\q', '\U0001F600'
SELECT r'a\tb', R"c\d", length(r'\\'), hex('\0\b\r\Z')
SELECT X'4142', x'', X'141', hex(X'00ff')
SELECT true, FALSE, NULL, typeof(NULL)
SELECT DATE '2021-03-04', DATE '2021-3-4', DATE '2021', DATE '2021-03', DATE '2021-03-04 10:00', DATE '0001-01-01'
SELECT TIMESTAMP '2021-03-04', TIMESTAMP '2021-03-04T05:06:07.8', TIMESTAMP '2021-03-04 05:06:07.123456789', TIMESTAMP '2021-03-04 05:06:07+02:00', TIMESTAMP '2021-03-04 05:06:07 Asia/Tokyo'
SELECT TIMESTAMP_NTZ '2021-03-04 05:06:07', TIMESTAMP_LTZ '2021-03-04 05:06', DATE 'epoch', TIMESTAMP 'epoch'
SELECT array(), map(), array(NULL), array(1, 2.5), map(1, NULL), array(array(), array(1))
SELECT /* one /* nested */ comment */ 1 -- the rest
SELECT 1;
select 1 As a, CaSt(2 aS sTrInG), UPPER('a'), Abs(-1)
SELECT CAST(1 AS INTEGER), CAST(1 AS LONG), CAST(1 AS SHORT), CAST(1 AS BYTE), CAST(1 AS REAL), CAST(1.5 AS DEC), CAST(1.5 AS NUMERIC(4)), CAST(1.25 AS DECIMAL(4, 1))
SELECT CAST('abcdef' AS VARCHAR(3)), CAST('a' AS CHAR(3)), CAST(NULL AS VOID)
SELECT CAST(array('1', 'x') AS ARRAY<INT>), CAST(map(1, 2) AS MAP<STRING, DOUBLE>), CAST(struct(1, 2) AS STRUCT<a: STRING, b BIGINT>), CAST(NULL AS ARRAY<ARRAY<INT>>)

-- Keywords and odd names
SELECT date, timestamp, year, month, day, value, key FROM VALUES (1, 2, 3, 4, 5, 6, 7) t(date, timestamp, year, month, day, value, key)
SELECT order, group, table, end, desc FROM VALUES (1, 2, 3, 4, 5) t(order, group, table, end, desc)
SELECT first, last, left, right, filter, window, rows, range FROM VALUES (1, 2, 3, 4, 5, 6, 7, 8) t(first, last, left, right, filter, window, rows, range)
SELECT 1 AS select, 2 AS from, 3 AS where, 4 AS null, 5 AS join
SELECT 1 year, 2 value, 3 count, 4 comment, 5 position
SELECT t.from, t.select, t.case FROM VALUES (1, 2, 3) t(from, select, case)
SELECT interval, partition, offset, limit FROM VALUES (1, 2, 3, 4) t(interval, partition, offset, limit)
SELECT `a b`, `a.b`, `a``b`, `é`, `1` FROM VALUES (1, 2, 3, 4, 5) t(`a b`, `a.b`, `a``b`, `é`, `1`)
SELECT `a b` + 1, upper(`a.b`), t.`a b` FROM VALUES (1, 'x') t(`a b`, `a.b`)
SELECT 1a, _b, 2_c FROM VALUES (1, 2, 3) t(1a, _b, 2_c)
SELECT user, current_date FROM VALUES (1, 2) t(user, current_date)
SELECT count, sum(sum), max(max) AS max FROM VALUES (1, 2, 3) t(count, sum, max) GROUP BY count
SELECT order.id FROM VALUES (1) AS order(id)
SELECT "k", `k` FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT IDENTIFIER('k'), IDENTIFIER('l.x'), IDENTIFIER('up' || 'per')(x) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)

-- Column names without an alias
SELECT K, l.X, (k), +k, -k, ~k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k + 1, k / 2, k div 2, k % 2, mod(k, 2), k + 1.5, k + '1' FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT CAST(k AS STRING), CAST(k + 1 AS STRING), TRY_CAST(x AS INT), CAST(CAST(k AS DOUBLE) AS INT), string(k), CAST(k AS STRING) || x FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k > 1, k <> 1, k <=> 1, NOT k = 1, k IS NULL, k IS NOT NULL, k > 1 AND x = 'b' FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k IN (1, 2), k NOT IN (1), k BETWEEN 1 AND 2, k NOT BETWEEN 1 AND 2, x LIKE 'a%', x NOT LIKE 'a', x RLIKE 'a' FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT if(k > 1, 1, 0), nvl(k, 0), ifnull(k, 0), nullif(k, 1), coalesce(k, 0L), nvl2(k, 1, 2) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT count(*), count(1), count(k), count(DISTINCT k), SUM(k), mean(k), count(DISTINCT k, x), count(k, x) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT sum(k) + 1, round(avg(k), 1), max(k) - min(k), CAST(sum(k) AS INT), count(*) FILTER (WHERE k > 1) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT substr(x, 1), substring(x, 1, 2), substring(x FROM 1 FOR 2), SUBSTRING(x FROM 2), position('a' IN x), overlay(x PLACING 'z' FROM 1) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT trim(x), trim(BOTH 'a' FROM x), trim(LEADING 'a' FROM x), trim(TRAILING FROM x), trim('a' FROM x), ltrim(x) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT extract(YEAR FROM d), date_part('month', d), year(d), d + 1, d - 1, d - d, d + INTERVAL 1 DAY, d + INTERVAL 1 MONTH FROM VALUES (DATE '2020-01-31') t(d)
SELECT s.a, S.A, xs[0], m['k'], m.k, s['b'], ps.p, ps[0].p, ps.p[0] FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT s.a + 1, CAST(s.a AS STRING), upper(s.b), size(ps.p) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT struct(k, x), struct(k + 1, x AS y), (k, x), named_struct('a', k), array(k), map(1, k), struct(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT transform(xs, v -> v + 1), filter(xs, (v, i) -> i > 0), aggregate(xs, 0, (a, v) -> a + v), exists(xs, v -> v > 1) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT row_number() OVER (ORDER BY id), sum(pay) OVER (PARTITION BY dept), rank() OVER (PARTITION BY dept ORDER BY pay DESC) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT lag(pay) OVER (ORDER BY id), lead(pay, 2, 0) OVER (ORDER BY id), sum(pay) OVER (ORDER BY id ROWS 1 PRECEDING), count(*) OVER () FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT (SELECT 1), (SELECT max(k) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) + 1, EXISTS (SELECT 1), 1 IN (SELECT 1)
SELECT * FROM (SELECT k + 1, upper(x), 1, 'a' FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x))
SELECT `(k + 1)` FROM (SELECT k + 1 FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x))
SELECT k, k, k AS K, 1, 1 FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT ceil(1.5), ceiling(1.5), floor(1.5), pow(2, 2), power(2, 2), ln(1), log(1), lcase('A'), char_length('a'), round(1.5)
SELECT to_date('2020-01-02'), to_timestamp('2020-01-02', 'yyyy-MM-dd'), from_unixtime(0), unix_timestamp('2020-01-02 00:00:00'), split('a', ','), lpad('a', 2)

-- Name resolution
SELECT l.*, r.* FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE l.k = r.k
SELECT *, k, * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT L.K, `l`.`x` FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT s.* FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT n.s.*, n.s.a FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT t.a FROM VALUES (1, named_struct('a', 2)) t(a, t)
SELECT t.b, t.t.b FROM VALUES (1, named_struct('b', 2)) t(a, t)
SELECT t.b FROM VALUES (1, named_struct('b', 2)) u(a, t)
SELECT o.i.v, o.i.* FROM VALUES (named_struct('i', named_struct('v', 1, 'w', 2))), (NULL) t(o)
SELECT ps.q, ps['p'], ps[5].p, m['none'], xs[-1] FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT a.i.v FROM VALUES (array(named_struct('i', named_struct('v', 1)), NULL)) t(a)
SELECT p, q FROM (SELECT k, x FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) u(p, q)
SELECT col1, col2 FROM VALUES (1, 'a')
SELECT u.k FROM (SELECT * FROM (SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) v) AS u
SELECT b FROM (SELECT 1 AS a, 2 AS a, 3 AS b)
SELECT k FROM (SELECT k, k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x))
SELECT * FROM (SELECT 1 AS a, 2 AS A)
SELECT concat_ws('-', *), array(l.*), hash(*) FROM VALUES ('a', 'b') l(p, q)
SELECT transform(xs, id -> id + n.id), transform(ps, v -> v.p + id) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT transform(array(1, 2), v -> transform(array(10), w -> v + w)), transform(array(1), v -> transform(array(5), v -> v))
FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) SELECT k, x WHERE k > 1
SELECT ALL k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT DISTINCT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT DISTINCT * FROM VALUES (1, array(1)), (1, array(1)), (NULL, NULL), (NULL, NULL) t(a, b)
SELECT 1 WHERE false
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE NULL = NULL

-- Lateral column aliases
SELECT k + 1 AS a, a * 2 AS b, a + b FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k + 10 AS k, k + 1 AS b FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT named_struct('f', k) AS s, s.f + 1 AS g FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT dept, sum(pay) AS total, total / count(*) AS mean FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT dept AS d, upper(d), max(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT id, rank() OVER (ORDER BY pay) AS r, r + 1 AS next FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT 1 AS a, A + 1, a

-- GROUP BY and HAVING
SELECT dept, count(*), count(pay), sum(pay), avg(pay), min(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT upper(dept) AS d, sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY d
SELECT dept, id % 2, sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 1, 2
SELECT id % 2 AS id, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY id
SELECT id % 2 + 1, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY id % 2
SELECT 1 + id, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY id + 1
SELECT e.dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY DEPT
SELECT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT 7, 'a' AS c, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 1, c
SELECT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE false GROUP BY 'a'
SELECT count(*), sum(pay), max(dept), collect_list(id) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE false
SELECT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 1 + 1
SELECT *, count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY k, x
SELECT dept, sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ALL
SELECT dept, id > 2, 5, sum(pay) + 1 FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ALL
SELECT sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ALL
SELECT all, count(*) FROM VALUES (1, 1), (1, 2) t(all, b) GROUP BY all
SELECT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING sum(pay) > 25
SELECT dept, sum(pay) AS total FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING total > 25
SELECT dept, sum(pay) AS pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING pay > 25
SELECT dept, sum(pay) AS pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING max(pay) > 25
SELECT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING dept IS NOT NULL
SELECT max(id) AS dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING dept = 'a'
SELECT sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) HAVING count(*) > 1
SELECT 1 FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) HAVING true
SELECT s.a, count(*) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) GROUP BY s
SELECT s.a, count(*) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) GROUP BY s.a
SELECT xs, count(*) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) GROUP BY xs
SELECT v, count(*) FROM VALUES (0.0D), (-0.0D), (double('NaN')), (double('NaN')), (NULL) t(v) GROUP BY v
SELECT CASE WHEN pay > 15 THEN 'high' ELSE 'low' END band, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY band
SELECT DISTINCT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT dept, transform(sort_array(collect_list(pay)), v -> v + count(*)) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept

-- FILTER and DISTINCT in aggregates
SELECT dept, sum(pay) FILTER (WHERE id > 1), count(*) FILTER (WHERE pay IS NULL) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT count(DISTINCT dept), count(DISTINCT pay), sum(DISTINCT pay), avg(DISTINCT pay), sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT count(DISTINCT pay) FILTER (WHERE id < 4), count(DISTINCT dept, pay), count(ALL pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT dept, sort_array(collect_list(DISTINCT pay)), sort_array(collect_set(pay) FILTER (WHERE id > 1)) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT max(pay) FILTER (WHERE false), count(NULL), sum(NULL), max(NULL), avg(NULL) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT count(DISTINCT *) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY pay), percentile_disc(0.25) WITHIN GROUP (ORDER BY pay DESC) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT sum(v), avg(v), max(v) FROM VALUES ('1'), ('2.5'), ('x') t(v)
SELECT sum(v), avg(v), sum(v) / count(v), sum(v * v) FROM VALUES (1.25), (20.5), (NULL) t(v)

-- Grouping sets
SELECT dept, pay, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept, pay)
SELECT dept, pay, count(*), grouping(dept), grouping_id() FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY CUBE (dept, pay)
SELECT dept, sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept WITH ROLLUP
SELECT dept, pay, grouping_id(dept, pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept, pay WITH CUBE
SELECT dept, pay, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY GROUPING SETS ((dept), (pay), ())
SELECT dept, pay, grouping_id() FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY pay, dept GROUPING SETS (dept, (dept, pay))
SELECT dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY GROUPING SETS (dept, dept)
SELECT dept, pay, count(*), grouping_id() FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept, ROLLUP (pay)
SELECT dept, pay, grouping_id() FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept), CUBE (pay)
SELECT dept, pay, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY GROUPING SETS (ROLLUP (dept), GROUPING SETS (pay))
SELECT dept, pay, id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP ((dept, pay), id)
SELECT pay, sum(pay), pay + 1 FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (pay)
SELECT upper(dept) AS d, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (d)
SELECT dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY CUBE (1)
SELECT dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept) HAVING grouping(dept) = 0
SELECT dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept) ORDER BY grouping(dept) DESC, dept
SELECT dept, grouping__id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept)
SELECT dept, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE false GROUP BY ROLLUP (dept)
SELECT dept, count(DISTINCT pay), rank() OVER (ORDER BY sum(pay)) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ROLLUP (dept)

-- ORDER BY, LIMIT and OFFSET
SELECT id, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY pay, id
SELECT id, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY pay DESC, id DESC
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY dept NULLS LAST, pay DESC NULLS FIRST, id
SELECT dept, id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY 1 DESC, 2
SELECT -id AS id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id
SELECT -id AS id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY e.id
SELECT -id AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY n % 2, id
SELECT pay, dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY ALL
SELECT pay, dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY ALL DESC NULLS FIRST
SELECT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept ORDER BY sum(pay) DESC, dept
SELECT sum(pay) AS s FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept ORDER BY dept
SELECT dept, count(*) AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 1 HAVING n > 0 ORDER BY n, dept
SELECT DISTINCT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY upper(dept) DESC
SELECT DISTINCT e.dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY e.dept
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY 'a', 1 + 1, id DESC
SELECT v FROM VALUES (double('NaN')), (double('inf')), (NULL), (-1D), (double('-inf')) t(v) ORDER BY v
SELECT v FROM VALUES ('b'), ('B'), ('é'), (''), ('😀'), ('ｚ'), ('a ') t(v) ORDER BY v
SELECT v FROM VALUES (array(1, 2)), (array(1)), (array()), (array(NULL)), (NULL), (array(1, NULL)) t(v) ORDER BY v
SELECT v FROM VALUES (1, struct(1, 'b')), (2, struct(1, NULL)), (3, struct(NULL, 'a')), (4, NULL) t(i, v) ORDER BY v DESC
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id LIMIT 2
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id LIMIT 2 OFFSET 1
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id OFFSET 3
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id LIMIT ALL
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) LIMIT 0
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id DESC LIMIT 1 + length('a') OFFSET 10
SELECT sum(id) FROM (SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id DESC LIMIT 2)
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) SORT BY pay
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) DISTRIBUTE BY dept SORT BY id DESC
SELECT id, dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) CLUSTER BY dept
SELECT count(*) FROM (SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) TABLESAMPLE (2 ROWS)

-- Joins
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) RIGHT OUTER JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) CROSS JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) INNER JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) CROSS JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT SEMI JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) ANTI JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT ANTI JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k <=> r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL OUTER JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k < r.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k AND x = 'b' OR y = 'r'
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON false
SELECT x FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k WHERE r.k IS NULL
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) RIGHT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (K)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT k, l.k, r.k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT l.*, r.* FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT x FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k) WHERE r.k IS NULL ORDER BY l.k
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) SEMI JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT * FROM VALUES ('p', 1, 2) a(v, i, j) JOIN VALUES (2, 'q', 1) b(j, w, i) USING (j, i)
SELECT * FROM VALUES ('p', 1) a(v, i) LEFT ANTI JOIN VALUES (2) b(i) USING (i)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (1.0), (2.5) b(k) USING (k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k) FULL JOIN VALUES (3, true), (4, false) c(k, z) USING (k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) NATURAL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) NATURAL FULL JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) NATURAL LEFT JOIN VALUES (9) b(z)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES ('1'), ('2.0'), ('x') b(t) ON k = t
SELECT * FROM VALUES (1) a(i), VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) RIGHT JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT * FROM VALUES (1), (2) a(i), VALUES (3) b(j) JOIN VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) ON i = k
SELECT * FROM VALUES (1), (2) a(i) LEFT JOIN (VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k) ON i = l.k
SELECT j.x, j.k FROM (VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)) j
SELECT * FROM VALUES (double('NaN')), (0.0D) a(v) JOIN VALUES (double('NaN')), (-0.0D) b(w) ON v = w
SELECT * FROM VALUES (array(1, NULL)) a(v) JOIN VALUES (array(1, NULL)) b(w) ON v = w
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), LATERAL (SELECT k + 1 AS next)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN LATERAL (SELECT y FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k) s
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN LATERAL (SELECT y FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k > l.k) s ON y <> 'q'
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), LATERAL (SELECT count(*) AS n FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), LATERAL (SELECT l.*), LATERAL (SELECT 1 AS one) c

-- Subqueries
SELECT k, (SELECT max(y) FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k) AS y FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k, (SELECT count(*) FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k, (SELECT count(*) + 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k < l.k) AS n FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k, (SELECT count(*) FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k GROUP BY r.k) AS n FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k, (SELECT k + 1) AS n FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT (SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE false) AS none, (SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) ORDER BY k DESC LIMIT 1) AS top
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE pay > (SELECT avg(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay))
WITH t AS (SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) SELECT id FROM t WHERE pay = (SELECT max(pay) FROM t u WHERE u.dept = t.dept)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k NOT IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k NOT IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE k IS NOT NULL)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k NOT IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE false)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE (k, x) IN (SELECT 2, 'b')
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE (k, x) NOT IN (SELECT * FROM VALUES (2, 'b'), (NULL, 'a'))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k NOT IN (SELECT r.k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k >= l.k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k IN (SELECT '1' AS t FROM range(1)) OR x = 'c'
SELECT k, k IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)) AS found, k NOT IN (SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)) AS missing FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE EXISTS (SELECT * FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE NOT EXISTS (SELECT 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE EXISTS (SELECT 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE k > 2 AND x = 'a') OR k IS NULL
SELECT k, CASE WHEN EXISTS (SELECT 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k) THEN 'y' ELSE 'n' END AS seen FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE EXISTS (SELECT 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k AND r.k IN (SELECT id FROM range(3)))
SELECT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING sum(pay) > (SELECT 25)
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY k HAVING EXISTS (SELECT 1 FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k)
SELECT sum((SELECT 2) * k) AS s, (SELECT 5) AS five FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k AND r.k = (SELECT 2)
SELECT (SELECT named_struct('a', 1)).a AS a, (SELECT array(4))[0] AS b

-- Common table expressions
WITH a AS (SELECT 1 AS v), b AS (SELECT v + 1 AS v FROM a) SELECT * FROM a, b
WITH a(p, q) AS (SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) SELECT q, p FROM a
WITH a (SELECT 1 AS v) SELECT A.v FROM A
WITH a AS (SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) SELECT u.x, v.x FROM a u JOIN a v ON u.k < v.k
WITH a AS (WITH b AS (SELECT 1 AS v) SELECT v FROM b) SELECT * FROM a
SELECT * FROM (WITH a AS (SELECT 1 AS v) SELECT v FROM a) s
SELECT (WITH a AS (SELECT 1 AS v) SELECT v FROM a) AS v
WITH a AS (SELECT 1 AS v) SELECT * FROM (WITH a AS (SELECT 2 AS v) SELECT v FROM a)
WITH a AS (VALUES (1), (2)) SELECT * FROM a UNION ALL SELECT * FROM a
WITH a AS (SELECT 1 AS v) TABLE a
WITH unused AS (SELECT raise_error('no')) SELECT 1
WITH a AS (SELECT 2 AS v) SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k IN (SELECT v FROM a)

-- Set operations
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) UNION SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT k AS a FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) UNION ALL SELECT k AS b FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) INTERSECT SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) INTERSECT ALL SELECT 2 FROM range(3)
SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) EXCEPT SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) EXCEPT ALL SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) MINUS SELECT 1
SELECT 1 UNION DISTINCT SELECT 2 INTERSECT SELECT 3
SELECT 1 UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2
SELECT 1 EXCEPT SELECT 1 UNION SELECT 1
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) UNION SELECT 7 ORDER BY k DESC LIMIT 2
(SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) ORDER BY k DESC LIMIT 1) UNION ALL (SELECT 5) ORDER BY 1
SELECT 1Y, 1, 1L, 1.5, 1F UNION ALL SELECT 2S, 2.25, 2F, 2D, 2.5
SELECT 1, 1.50, DATE '2020-01-01' UNION ALL SELECT 'a', 'b', 'c'
SELECT DATE '2020-01-01', TIMESTAMP_NTZ '2020-01-01 01:00:00' UNION ALL SELECT TIMESTAMP '2020-01-02 03:00:00', TIMESTAMP '2020-01-02 03:00:00'
SELECT NULL AS a, NULL AS b UNION ALL SELECT 1, NULL
SELECT 1 UNION SELECT 1.0 UNION SELECT '1'
SELECT CAST(1 AS DECIMAL(38, 0)) AS v UNION ALL SELECT CAST(0.5 AS DECIMAL(38, 20))
SELECT array(1), map(1, 1), named_struct('a', 1) UNION ALL SELECT array(2.5), map(2L, 'x'), named_struct('a', 2D)
SELECT named_struct('a', 1) AS s UNION ALL SELECT named_struct('b', 2)
SELECT INTERVAL 1 DAY AS i UNION ALL SELECT INTERVAL 90 MINUTE
SELECT 1 INTERSECT SELECT 1.0D
VALUES (1, 'a') UNION ALL VALUES (2, 'b')

-- Windows
SELECT id, row_number() OVER (PARTITION BY dept ORDER BY pay DESC, id) AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, rank() OVER w r, dense_rank() OVER w d, percent_rank() OVER w p, cume_dist() OVER w c FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY pay)
SELECT id, ntile(3) OVER (ORDER BY id) AS tile FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, sum(pay) OVER (ORDER BY pay) AS peers, sum(pay) OVER (ORDER BY pay, id ROWS UNBOUNDED PRECEDING) AS running FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, avg(pay) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, sum(pay) OVER w s, count(*) OVER w n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 3 FOLLOWING)
SELECT id, min(pay) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, max(pay) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, count(*) OVER (ORDER BY pay RANGE BETWEEN 10 PRECEDING AND CURRENT ROW) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, count(*) OVER (ORDER BY pay DESC NULLS FIRST RANGE BETWEEN CURRENT ROW AND 10 FOLLOWING) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, count(*) OVER (ORDER BY pay RANGE CURRENT ROW) AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT v, count(*) OVER (ORDER BY v RANGE BETWEEN 0.5 PRECEDING AND 0.5 FOLLOWING) AS n FROM VALUES (1.0), (1.5), (2.1) t(v)
SELECT d, sum(v) OVER (ORDER BY d RANGE BETWEEN 2 PRECEDING AND CURRENT ROW) AS s FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)
SELECT d, sum(v) OVER (ORDER BY timestamp(d) RANGE BETWEEN INTERVAL 2 DAYS PRECEDING AND CURRENT ROW) FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)
SELECT d, sum(v) OVER (ORDER BY d RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) AS s FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)
SELECT d, sum(v) OVER (ORDER BY timestamp(d) DESC RANGE BETWEEN CURRENT ROW AND INTERVAL 48 HOURS FOLLOWING) AS s FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)
SELECT i, count(*) OVER (ORDER BY i RANGE INTERVAL 1 HOUR PRECEDING) AS n FROM VALUES (INTERVAL 1 HOUR), (INTERVAL 2 HOUR), (INTERVAL 4 HOUR) t(i)
SELECT id, lag(pay, 1, -1) OVER w a, lead(pay, -1) OVER w b, lag(pay, 0) OVER w c, lead(pay, 9, id) OVER w d FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id)
SELECT id, lag(pay) IGNORE NULLS OVER w, lead(pay) IGNORE NULLS OVER w, lead(pay) RESPECT NULLS OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id)
SELECT id, last(pay) IGNORE NULLS OVER w, last_value(pay, true) OVER w, last(pay) OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id)
SELECT id, first(pay) IGNORE NULLS OVER w, first_value(pay) OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)
SELECT id, nth_value(pay, 3) OVER w, nth_value(pay, 3) IGNORE NULLS OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW w AS (ORDER BY id)
SELECT id, sum(pay) OVER a AS s, count(*) OVER (b) AS n, max(id) OVER c AS m FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WINDOW a AS (PARTITION BY dept), b AS (ORDER BY id), c AS a
SELECT id, collect_list(pay) OVER (ORDER BY id) AS seen FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT dept, sum(pay) / sum(sum(pay)) OVER () AS share FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT dept, rank() OVER (ORDER BY count(*) DESC) AS r FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept HAVING dept IS NOT NULL
SELECT DISTINCT dept, max(pay) OVER (PARTITION BY dept) AS top FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY dept ORDER BY id DESC) rn FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) WHERE rn = 1
SELECT id, pay - lag(pay) OVER (DISTRIBUTE BY dept SORT BY id) AS rise FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, count(*) OVER (PARTITION BY 1 ORDER BY 1) AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE id > 1
SELECT id, count(*) OVER (PARTITION BY id % 2, dept IS NULL) AS n FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id, median(pay) OVER (PARTITION BY dept) AS m, stddev(pay) OVER (PARTITION BY dept) AS s FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)

-- PIVOT and UNPIVOT
SELECT * FROM (SELECT dept, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) PIVOT (sum(pay) FOR dept IN ('a', 'b', 'z'))
SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) PIVOT (sum(pay) FOR dept IN ('a' AS first, 'b' second))
SELECT * FROM (SELECT dept, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) PIVOT (sum(pay) AS s, count(pay) AS n FOR dept IN ('a', 'z'))
SELECT * FROM (SELECT dept, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) PIVOT (min(pay), max(pay) FOR dept IN ('a', NULL))
SELECT * FROM (SELECT dept, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) PIVOT (count(*) FOR pay IN (10, 20))
SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) PIVOT (max(id) FOR (dept, pay) IN (('a', 10) AS low, ('a', 20)))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) PIVOT (max(x) FOR k IN (1, '2', 3.0))
SELECT a + b AS total FROM (SELECT dept, pay FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)) PIVOT (sum(pay) + 1 FOR dept IN ('a' a, 'b' b)) WHERE a > 0
SELECT * FROM VALUES (1, 10, 20, 30, 40), (2, NULL, NULL, 31, NULL) w(id, q1, q2, q3, q4) UNPIVOT (v FOR q IN (q1, q2))
SELECT * FROM VALUES (1, 10, 20, 30, 40), (2, NULL, NULL, 31, NULL) w(id, q1, q2, q3, q4) UNPIVOT INCLUDE NULLS (v FOR q IN (q1 AS first, q2 second, Q3))
SELECT u.id, u.v FROM VALUES (1, 10, 20, 30, 40), (2, NULL, NULL, 31, NULL) w(id, q1, q2, q3, q4) UNPIVOT EXCLUDE NULLS (v FOR q IN (q1, q3)) AS u WHERE q = 'q3'
SELECT * FROM VALUES (1, 10, 20, 30, 40), (2, NULL, NULL, 31, NULL) w(id, q1, q2, q3, q4) UNPIVOT ((a, b) FOR half IN ((q1, q2) AS h1, (q3, q4)))
SELECT * FROM VALUES (1, 2.5) t(a, b) UNPIVOT (v FOR c IN (a, b))

-- Generators and LATERAL VIEW
SELECT id, explode(xs) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT explode_outer(xs) AS v, id FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT id, explode(m) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT posexplode(xs) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT id, posexplode_outer(m) AS (i, mk, mv) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT id, inline(ps) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT id, inline_outer(ps) AS (a, b) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT explode(ps.p), * FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT stack(2, 1, 'a', 2), 0
SELECT id, stack(2, 'q1', q1, 'q2', q2) AS (q, v) FROM VALUES (1, 10, 20, 30, 40), (2, NULL, NULL, 31, NULL) w(id, q1, q2, q3, q4)
SELECT json_tuple('{"a": 1, "b": {"c": [2]}}', 'a', 'b', 'z')
SELECT explode(collect_set(dept)) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT dept, explode(array(min(id), max(id))) AS edge FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT explode(array(2, 3, 1)) AS v ORDER BY v DESC
SELECT explode(array(1, 2)), explode(array(3, 4))
SELECT DISTINCT explode(array(1, 1, NULL))
SELECT id, v FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW explode(xs) e AS v
SELECT id, e.v FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW OUTER explode(xs) e v
SELECT id, e.* FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW posexplode(xs) e
SELECT id, mk, mv FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW explode(m) AS mk, mv
SELECT v, w FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW explode(xs) a AS v LATERAL VIEW explode(sequence(1, v)) b AS w WHERE w > 0
SELECT id, one.p, one.q FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LATERAL VIEW explode(ps) e AS one
SELECT * FROM VALUES ('{"a": 1}'), ('x') t(j) LATERAL VIEW json_tuple(j, 'a', 'b') u AS a, b
SELECT word, count(*) FROM VALUES ('a b'), ('b') t(line) LATERAL VIEW explode(split(line, ' ')) w AS word GROUP BY word
SELECT x, y, v FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k) LATERAL VIEW explode(array(k, 0)) e AS v

-- Table-valued functions and named arguments
SELECT * FROM range(3)
SELECT * FROM range(5, 0, -2)
SELECT r.n FROM range(1, 4, 1, 2) r(n)
SELECT * FROM range(0)
SELECT * FROM RANGE(1 + 1) a, range(2) b
SELECT * FROM explode(array(1, NULL))
SELECT * FROM explode(map('a', 1)) t(k, v)
SELECT * FROM posexplode_outer(array())
SELECT * FROM inline(array(struct(1, 'a'), NULL))
SELECT * FROM stack(2, 1, 2, 3)
SELECT * FROM json_tuple('{"a": "x"}', 'a', 'b')
SELECT id, v FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps), LATERAL explode(xs) e(v)
SELECT id, col FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) LEFT JOIN LATERAL explode(xs) e ON col > 1
SELECT * FROM explode(collection => array(1, 2))
SELECT mask('Ab1-', lowerChar => 'y', otherChar => '*'), mask(str => 'Ab1', digitChar => NULL)

-- VALUES
VALUES (1, 'a'), (2, NULL)
VALUES 1, 2, 3
VALUES (2), (1) ORDER BY col1
SELECT * FROM (VALUES (1), (2L), (3Y)) AS t(v)
SELECT * FROM VALUES (1, 1.5, 1F), (2.25, 1D, 2L) t
SELECT * FROM VALUES (NULL), (NULL)
SELECT * FROM VALUES (DATE '2020-01-01'), (TIMESTAMP '2020-01-01 10:00:00')
SELECT * FROM VALUES (array(1)), (array(1.5)), (array())
SELECT * FROM VALUES (1 + 1, upper('a')), (CAST('3' AS INT), 'b' || 'c')
SELECT * FROM VALUES (1 AS a, 2 AS b)
SELECT * FROM VALUES (struct(1, 2)), (struct(3, 4))
SELECT * FROM VALUES (1, (2, 'a')), (3, (4L, NULL))

-- Intervals and date arithmetic
SELECT INTERVAL 1 YEAR, INTERVAL 14 MONTHS, INTERVAL 1 YEAR 2 MONTHS, INTERVAL -1 YEAR 2 MONTH
SELECT INTERVAL 2 WEEKS, INTERVAL 36 HOURS, INTERVAL 1 DAY 90 MINUTES, INTERVAL 1.5 SECONDS, INTERVAL 5 MILLISECONDS 7 MICROSECONDS
SELECT INTERVAL '1-2' YEAR TO MONTH, INTERVAL -'1-2' YEAR TO MONTH, INTERVAL '-3' MONTH, INTERVAL '2' DAY
SELECT INTERVAL '1 2' DAY TO HOUR, INTERVAL '1 2:03' DAY TO MINUTE, INTERVAL '-1 2:03:04.5' DAY TO SECOND, INTERVAL '26:03' HOUR TO MINUTE, INTERVAL '61:01' MINUTE TO SECOND
SELECT INTERVAL '1 day 2 hours', INTERVAL '3 months', INTERVAL '1' DAY '2' HOUR
SELECT make_interval(1, 2, 3, 4, 5, 6, 7.5), CAST('1 day' AS INTERVAL)
SELECT DATE '2020-01-31' + INTERVAL 1 MONTH, DATE '2020-02-29' - INTERVAL 1 YEAR, DATE '2020-01-01' + INTERVAL 1 DAY, DATE '2020-01-01' + INTERVAL 24 HOURS
SELECT TIMESTAMP '2020-03-01 00:00:00' - TIMESTAMP '2020-02-28 12:00:00.5', DATE '2020-03-01' - DATE '2020-02-01', DATE '2020-03-01' - TIMESTAMP '2020-02-01 01:00:00'
SELECT '2020-01-01' + INTERVAL 1 DAY, '2020-01-01 10:00:00' - INTERVAL 1 HOUR, INTERVAL 1 DAY + DATE '2020-01-01', 1 + DATE '2020-01-01'
SELECT INTERVAL 1 DAY * 1.5, 2 * INTERVAL 1 MONTH, INTERVAL 1 YEAR / 5, INTERVAL 1 DAY div INTERVAL 5 HOUR, -INTERVAL 1 HOUR
SELECT INTERVAL 1 DAY + INTERVAL 1 SECOND, INTERVAL 1 YEAR - INTERVAL 1 MONTH, INTERVAL 1 DAY = INTERVAL 24 HOUR, INTERVAL 1 YEAR > INTERVAL 11 MONTH
SELECT sum(i), avg(i), max(i) FROM VALUES (INTERVAL 1 DAY), (INTERVAL 2 DAY), (NULL) t(i)
SELECT timestampadd(MONTH, 1, TIMESTAMP '2020-01-31 10:00:00'), dateadd(DAY, 1, DATE '2020-01-31'), timestampdiff(HOUR, DATE '2020-01-01', DATE '2020-01-03'), datediff(WEEK, DATE '2020-01-01', DATE '2020-02-01')
SELECT d FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v) WHERE d BETWEEN '2020-01-30' AND '2020-2-1' OR d IN ('2020-02-29')
SELECT d > '2020', d = '2020-01-30 10:00:00', d < TIMESTAMP '2020-01-30 00:00:01', d = 'x' FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)

-- Hints
SELECT /*+ BROADCAST(r) */ x, y FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT /*+ MERGE(l), SHUFFLE_HASH(r) */ x, y FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (k)
SELECT /*+ REPARTITION(2, k) COALESCE(1) */ * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT /*+ REBALANCE */ /*+ NO_SUCH_HINT(1, 'a') */ DISTINCT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT /*+ MAPJOIN(absent) */ k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)

-- Another time zone
SET spark.sql.session.timeZone=America/Los_Angeles
SELECT TIMESTAMP '2021-03-14 02:30:00', TIMESTAMP '2021-11-07 01:30:00', TIMESTAMP '2021-01-01 00:00:00Z', TIMESTAMP '1800-01-01 00:00:00Z'
SELECT t + INTERVAL 1 DAY, t + INTERVAL 24 HOURS, t + INTERVAL 23 HOURS, t + INTERVAL 1 MONTH FROM VALUES (TIMESTAMP '2021-03-13 12:00:00') v(t)
SELECT TIMESTAMP '2021-03-15 00:00:00' - TIMESTAMP '2021-03-14 00:00:00', CAST(DATE '2021-03-15' AS TIMESTAMP), CAST(TIMESTAMP '2021-03-15' AS BIGINT), current_timezone()
SELECT date(t), count(*) FROM VALUES (TIMESTAMP '2021-01-01 07:00:00Z'), (TIMESTAMP '2021-01-01 09:00:00Z') v(t) GROUP BY 1
SELECT TIMESTAMP_NTZ '2021-03-14 02:30:00' AS t UNION ALL SELECT TIMESTAMP '2021-03-14 10:00:00Z'
SELECT explode(sequence(TIMESTAMP '2021-11-07 00:00:00', TIMESTAMP '2021-11-07 02:00:00', INTERVAL 1 HOUR)) AS t
RESET

-- Overflow and bad input, without ANSI and with it
SELECT v + 1 FROM VALUES (2147483647) t(v)
SELECT sum(v) FROM VALUES (9223372036854775807), (1) t(v)
SELECT sum(v) FROM VALUES (99999999999999999999999999999999999999), (1) t(v)
SELECT k / 0, k % 0 FROM VALUES (1) t(k)
SELECT v FROM VALUES ('1'), ('1.5'), ('x') t(v) WHERE v = 1
SELECT array(1)[1]
SELECT true = 1, CAST(DATE '2020-01-01' AS INT)
SET spark.sql.ansi.enabled=true
SELECT v + 1 FROM VALUES (2147483647) t(v)
SELECT sum(v) FROM VALUES (9223372036854775807), (1) t(v)
SELECT sum(v) FROM VALUES (99999999999999999999999999999999999999), (1) t(v)
SELECT k / 0, k % 0 FROM VALUES (1) t(k)
SELECT v FROM VALUES ('1'), ('1.5'), ('x') t(v) WHERE v = 1
SELECT array(1)[1]
SELECT true = 1, CAST(DATE '2020-01-01' AS INT)
SELECT 1 + '2', 1.5 * '2', '1' = 1, coalesce(1, '2'), typeof(1 + 1F)
SELECT 1 AS v UNION ALL SELECT '2'
SELECT CASE WHEN k = 1 THEN 0 ELSE 10 / (k - 1) END, try_divide(k, 0), TRY_CAST(x AS INT) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k <> 1 AND 10 div (k - 1) > 1
SELECT m['none'], element_at(m, 'none'), size(xs) FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT 1 AS select, 2 order
SELECT 0.0000001, CAST(0 AS DECIMAL(20, 10))
RESET

-- Queries that Spark rejects
SELECT nothing FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y)
SELECT a FROM (SELECT 1 AS a, 2 AS a)
SELECT l.k FROM (SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)) u
SELECT y FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT SEMI JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) ON l.k = r.k
SELECT s.none FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT k.* FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT k + 1 AS a FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE a > 1
SELECT b + 1 AS a, 1 AS b
SELECT 1 AS a, 2 AS a, a + 1
SELECT id, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT id, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 2
SELECT count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY 1
SELECT id + sum(pay) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY ALL
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE sum(pay) > 1
SELECT sum(max(pay)) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT grouping(dept) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) GROUP BY dept
SELECT DISTINCT dept FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY id
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY 0
SELECT DISTINCT m FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps)
SELECT id FROM VALUES (1, named_struct('a', 1, 'b', 'x'), array(1, 2), map('k', 5), array(named_struct('p', 7, 'q', 'y'))), (2, NULL, array(), NULL, NULL) n(id, s, xs, m, ps) ORDER BY m
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) WHERE rank() OVER (ORDER BY id) = 1
SELECT row_number() OVER () FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT rank() FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT count(DISTINCT pay) OVER () FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT sum(pay) OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT sum(pay) OVER (ORDER BY id, pay RANGE 1 PRECEDING) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) QUALIFY row_number() OVER (ORDER BY id) = 1
SELECT * EXCEPT (k) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) JOIN VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) USING (x)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), (SELECT k + 1)
SELECT (SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x))
SELECT (SELECT 1, 2)
SELECT (SELECT y FROM VALUES (2, 'p'), (2, 'q'), (3, 'r'), (NULL, 's') r(k, y) WHERE r.k = l.k) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT 1 IN (SELECT 1, 2)
SELECT 1 UNION SELECT 1, 2
SELECT true UNION SELECT 1
SELECT * FROM VALUES (1), ('a')
SELECT * FROM VALUES (1, 2), (3)
SELECT * FROM (SELECT 1) t(a, b)
WITH a AS (SELECT 1), a AS (SELECT 2) SELECT * FROM a
WITH RECURSIVE a AS (SELECT 1) SELECT * FROM a
SELECT explode(array(1)) + 1
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) WHERE k
SELECT k FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LIMIT -1
SELECT no_such_function(1)
SELECT upper('a', 'b')
SELECT upper(str => 'a')
SELECT 1::string
SELECT 128Y
SELECT DATE '2021-02-30'
SELECT INTERVAL 1 MONTH 1 DAY
SELECT CAST(1 AS DECIMAL(39, 0))
SELECT map(1, 'a', 1, 'b')
SELECT 'unclosed
SELECT id, pay * 2 AS twice, sum(twice) OVER (ORDER BY id) AS running FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay)
SELECT *, count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY 1, 2
SELECT id FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', NULL), (4, 'b', 20), (5, NULL, 45) e(id, dept, pay) ORDER BY row_number() OVER (ORDER BY id DESC)
WITH a AS (SELECT 1 AS v), b AS (WITH a AS (SELECT 2 AS v) SELECT v FROM a) SELECT * FROM b
SELECT d, sum(v) OVER (ORDER BY d RANGE BETWEEN INTERVAL 2 DAYS PRECEDING AND CURRENT ROW) FROM VALUES (DATE '2020-01-30', 1), (DATE '2020-02-01', 2), (DATE '2020-02-29', 4), (NULL, 8) t(d, v)

RESET
-- Seeded random numbers, ciphers, bitmaps, XPath and time windows
SELECT rand(0), random(7), randn(42), rand(NULL)
SELECT base64(aes_encrypt('bolt', '0123456789abcdef', 'ECB')), hex(aes_encrypt('', '0123456789abcdef01234567', 'CBC', 'PKCS', unhex(repeat('07', 16)))), hex(aes_encrypt('é', repeat('k', 32), 'GCM', 'NONE', unhex(repeat('01', 12)), 'more'))
SELECT string(aes_decrypt(aes_encrypt(v, '0123456789abcdef'), '0123456789abcdef')), try_aes_decrypt(v, '0123456789abcdef') FROM VALUES ('nut'), (''), (NULL) t(v)
SELECT aes_encrypt('bolt', 'short')
SELECT bitmap_bucket_number(v), bitmap_bit_position(v) FROM VALUES (0L), (1), (-1), (32768), (32769), (-32768), (9223372036854775807), (NULL) t(v)
SELECT bitmap_count(bitmap_or_agg(b)) FROM (SELECT bitmap_construct_agg(id % 7) b FROM range(20) GROUP BY id % 2)
SELECT xpath(x, '//b/text()'), xpath(x, 'a/b/@k'), xpath_string(x, 'a/b'), xpath_boolean(x, 'a/b[2]') FROM VALUES ('<a><b k="1">x &amp; y</b><b>é</b></a>'), ('<a/>'), (''), (NULL) t(x)
SELECT xpath_short(x, 'sum(a/b)'), xpath_int(x, 'a/b'), xpath_long(x, 'a/b'), xpath_float(x, 'a/b'), xpath_double(x, 'a/b'), xpath_number(x, 'count(a/b)') FROM VALUES ('<a><b>70000.5</b><b>2</b></a>'), ('<a><b>no</b></a>'), (NULL) t(x)
SELECT xpath('<a>', 'a')
SELECT window, window_time(window), n FROM (SELECT window, count(*) n FROM VALUES (TIMESTAMP '1969-12-31 23:58:00'), (TIMESTAMP '2024-03-05 10:05:00'), (NULL) t(ts) GROUP BY window(ts, '10 minutes', '5 minutes', '1 minute'))
-- Estimates of distinct values, in each range of the correction
SELECT approx_count_distinct(id % 300), approx_count_distinct(id % 900), approx_count_distinct(string(id % 2000)), approx_count_distinct(id), approx_count_distinct(id, 0.02) FROM range(20000)
-- Decimals whose rounding carries through every digit
SELECT CAST('999999999999999999999999999999.99999999' AS DECIMAL(38,8)) + CAST('0.0000000005' AS DECIMAL(27,26)), CAST('9999999999.9999999999999999999999999999' AS DECIMAL(38,28)) / CAST('0.00000000000000000005' AS DECIMAL(38,37))
-- The digits that Java prints
SELECT 2E23, 1E23, 2.0E-3, 5E-324, float(2147483647), 1.0E7F, 9007199254740993D, 0.1F + 0.2F, double(0.1F), 1.1754944E-38F
SELECT sum(crc32(string(id * 1.1D * pow(2, id % 120 - 60)))), sum(crc32(string(float(id * 7919 * pow(2, id % 60 - 30))))) FROM range(20000)

-- Subqueries, keys of groups, nested windows, and rare forms of JSON, CSV and patterns
RESET
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x), LATERAL (SELECT count(*) c, collect_list(r.k) a FROM VALUES (1, 'a'), (1, 'd'), (3, 'c'), (NULL, 'b') r(k, y) WHERE r.k = l.k)
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT JOIN VALUES (1, 'a'), (1, 'd'), (3, 'c'), (NULL, 'b') r(k, y) ON l.k = r.k AND l.k = (SELECT min(k) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x))
SELECT id + 1 AS id, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v) GROUP BY id + 1 HAVING id + 1 = 3
SELECT id, sum(IF(lag(v) OVER (ORDER BY id) = v, 0, 1)) OVER (ORDER BY id) s FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v)
SELECT * FROM VALUES (1,'a',NULL),(1,'a','x'),(1,'b','y') t(i,g,s) PIVOT (first(s) FOR g IN ('a', 'b'))
SELECT * FROM VALUES (1,'a','x'),(1,'a',NULL),(1,'b','y') t(i,g,s) PIVOT (last(s) FOR g IN ('a', 'b'))
SELECT array(d), count(*) FROM VALUES (-0.0D), (0.0D) t(d) GROUP BY 1
SELECT d, count(*) FROM (SELECT -1 * a AS d FROM VALUES (0.0D), (1D) t(a)) GROUP BY d
SELECT rint(a), count(*) FROM VALUES (-0.2D), (0.2D) t(a) GROUP BY 1
SELECT id, rank() OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v)
SELECT id, row_number() OVER w, sum(v) OVER w FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v) WINDOW w AS (PARTITION BY g ORDER BY id ROWS UNBOUNDED PRECEDING)
SELECT substr(x, 1, 1), count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY substring(x, 1, 1)
SELECT nvl(x, 'a'), lcase(x), count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY coalesce(x, 'a'), lower(x)
SELECT cast(k AS bigint) = 1, count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY cast(k AS bigint)
SELECT CASE WHEN cast(k AS bigint) > 1 THEN 'hi' ELSE 'lo' END, count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY cast(k AS bigint)
SELECT cast(k AS decimal(18,2)) d, count(*) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY 1 HAVING cast(k AS decimal(18,2)) > 1
SELECT struct(m['a'], s.a, s['a'], xs[0], m.a, cast(k AS int), k AS z) FROM VALUES (map('a', 1), named_struct('a', 1), array(1), 1) t(m, s, xs, k)
SELECT window(ts, '1 hour') w, count(*) FROM VALUES (1, TIMESTAMP'2024-03-09 12:00:00'), (2, TIMESTAMP'2024-03-10 03:30:00.25'), (3, TIMESTAMP'2024-11-03 01:30:00'), (4, NULL) e(id, ts) GROUP BY w
SELECT window(ts, '1 hour') w, count(*) FROM VALUES (1, TIMESTAMP'2024-03-09 12:00:00'), (2, TIMESTAMP'2024-03-10 03:30:00.25'), (3, TIMESTAMP'2024-11-03 01:30:00'), (4, NULL) e(id, ts) GROUP BY 1
SELECT cast(s AS decimal(10,2)), cast(s AS double), cast(s AS int), cast(s AS boolean) FROM VALUES ('1e2'), ('1,000'), ('+.5'), ('5.'), ('0x10'), ('0x1p3'), ('１２'), ('1f'), ('\t1\n'), ('-'), ('1 1'), ('\u00a01'), ('1e-400'), ('0e99') t(s)
SELECT date_format(ts, "yyyy''MM 'o''clock' ''''"), date_format(ts, 'E, d LLL yy h:mm a'), date_format(ts, 'QQQ F') FROM VALUES (1, TIMESTAMP'2024-03-09 12:00:00'), (2, TIMESTAMP'2024-03-10 03:30:00.25'), (3, TIMESTAMP'2024-11-03 01:30:00'), (4, NULL) e(id, ts)
SELECT get_json_object(j, '$.a') FROM VALUES ('{"a":1.50}'), ('{"a":1e3}'), ('{"a":12345678901234567890.123}'), ('{"a":null}'), ('{"a":[null, 1.0, "é\\u00e9"]}'), ('{"a":1,"a":2}'), ('{"a":1} x'), ('{"a":1,'), ("{'a':'b'}"), ('{"a":-0}'), ('{"a":NaN}'), ('{"a":007}'), ('{"a":{"b":"😀"}}'), ('{"a":"\\q"}'), ('{"b":"\\q","a":1}'), ('{"a":1,"b":[1,]}') t(j)
SELECT get_json_object(j, '$["a b"]'), get_json_object(j, "$['a b']"), get_json_object(j, '$.a b'), get_json_object(j, '$.c-d'), get_json_object(j, ' $.c-d'), get_json_object(j, '$.e[ 0]'), get_json_object(j, '$.e.[0]'), get_json_object(j, '$.e[-1]'), get_json_object(j, '$.e[0] ') FROM VALUES ('{"a b":1,"c-d":2,"e":[5]}') t(j)
SELECT from_json(j, 'p DECIMAL(5,2), b BOOLEAN') FROM VALUES ('{"p":"1,2.345","b":"true"}'), ('{"p":1234.5,"b":1}'), ('{"p":" 1.5","b":true}'), ('{"p":1e2}'), ('{"p":"12abc"}') t(j)
SELECT from_csv(s, 'a STRING, b STRING', map('nullValue', 'NA')) FROM VALUES ('NA,'), ('"",NA'), ('"NA",x') t(s)
SELECT to_csv(struct(s, 1)) FROM VALUES ('a"b'), ('a\\b'), ('a,\\b'), (' a '), (''), (NULL), ('#a'), (' '), ('"a'), ('a\tb') t(s)
SELECT to_csv(struct(s)) FROM VALUES (''), (NULL) t(s)
SELECT regexp_replace(s, '\\b', '|'), regexp_extract_all(s, '\\b\\w+\\b', 0) FROM VALUES ('café au_lait 3.5 x\u00ady'), ('日本語abc def'), ('a\u200db a‿b ²x') t(s)
SELECT k, (SELECT collect_list(j) FROM VALUES (1) r(j) WHERE j = k) c FROM VALUES (1), (2) l(k)
SELECT k, (SELECT size(collect_set(j)) FROM VALUES (1) r(j) WHERE j = k) c FROM VALUES (1), (2) l(k)
SELECT k, (SELECT to_json(collect_list(j)) FROM VALUES (1) r(j) WHERE j = k) c FROM VALUES (1), (2) l(k)
SELECT k, (SELECT approx_count_distinct(j) FROM VALUES (1) r(j) WHERE j = k) c FROM VALUES (1), (2) l(k)
SELECT * FROM VALUES ('a', NULL), ('a', 'x') t(g, s) PIVOT (first(s) FOR g IN ('a'))
SELECT * FROM VALUES ('a', 'x'), ('a', NULL) t(g, s) PIVOT (last(s) FOR g IN ('a'))
SELECT id + 1 AS id FROM VALUES (1), (2) t(id) GROUP BY id + 1 HAVING id + 1 = 3
SELECT date_add(d, 1) AS d, count(*) FROM VALUES (DATE'2024-01-01'), (DATE'2024-01-02') t(d) GROUP BY date_add(d, 1) HAVING date_add(d, 1) = '2024-01-03'
SELECT year(d) AS d, count(*) FROM VALUES (DATE'2024-01-01') t(d) GROUP BY year(d) HAVING year(d) = 2024
SELECT floor(v / 10) AS v, count(*) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v) GROUP BY floor(v / 10) HAVING floor(v / 10) > 0
SELECT to_json(struct(m['a'], s['b'])) FROM VALUES (map('a', 1), named_struct('b', 2)) t(m, s)
SELECT to_json(struct(m[1], element_at(m, 1), ps[0].p, ps[0]['p'], ps.p)) FROM VALUES (map(1, 1), array(named_struct('p', 2))) t(m, ps)
SELECT to_json(struct(m['a']['b'], from_json(j, 'x int').x, (k), -k, current_date IS NULL)) FROM VALUES (map('a', map('b', 1)), '{"x":1}', 1) t(m, j, k)
SELECT to_json(arrays_zip(m['a'], s['b'])) FROM VALUES (map('a', array(1)), named_struct('b', array(2))) t(m, s)
SELECT get_json_object(j, '$.a') FROM VALUES ('{"a":["😀"]}') t(j)
SELECT get_json_object(j, '$.a'), get_json_object(j, '$.b[*]'), get_json_object(j, '$') FROM VALUES ('{"a":"😀","b":["😀","é"]}') t(j)
SELECT json_tuple(j, 'a', 'b') FROM VALUES ('{"a":["😀"],"b":"😀"}') t(j)
SELECT from_json(j, 'a string, b string') FROM VALUES ('{"a":["😀"],"b":"😀"}') t(j)
SELECT get_json_object(j, '$.e[0] '), get_json_object(j, '$.e[ 0]'), get_json_object(j, '$ .e') FROM VALUES ('{"e":[5]}') t(j)
SELECT from_json(j, 'p decimal(5,2)') FROM VALUES ('{"p":" 1.5"}') t(j)
SELECT from_json(j, 'd date') FROM VALUES ('{"d":"20240115"}') t(j)
SELECT from_csv(s, 'a string, b string', map('nullValue', 'NA')) FROM VALUES ('"",x') t(s)
SELECT from_csv(s, 'a double, b float, c bigint') FROM VALUES ('"1,000.5",1e3,"1,000"'), ('inf,nan,１') t(s)
SELECT to_csv(struct(s)) FROM VALUES (string(NULL)) t(s)
SELECT to_csv(struct(s, s)) FROM VALUES ('#a'), (NULL) t(s)
SELECT cast(s AS decimal(10,2)) FROM VALUES ('１２'), ('٣') t(s)
SELECT cast(s AS decimal(10,2)) FROM VALUES ('0e99') t(s)
SELECT date_format(DATE'2024-01-01', "''''")
SELECT regexp_replace(s, '\\bx\\b', '_') FROM VALUES ('x\u00ady'), ('x\u200dy'), ('x\u200fy'), ('x\u200by'), ('x\uFE0Fy'), ('\uFEFFx y'), ('x\u200e y') t(s)
SELECT d FROM VALUES (-0.0D), (0.0D) t(d) GROUP BY d
SELECT d * -1 FROM VALUES (0.0D) t(d) UNION SELECT 1D
SELECT cast(k AS bigint) > 1 FROM VALUES (1) t(k) GROUP BY cast(k AS bigint)
SELECT substr(x, 1, 1) FROM VALUES ('ab') t(x) GROUP BY substring(x, 1, 1)
SELECT nvl(x, 'a') FROM VALUES ('ab') t(x) GROUP BY coalesce(x, 'a')
SELECT day(ts) FROM VALUES (1, TIMESTAMP'2024-03-09 12:00:00'), (2, TIMESTAMP'2024-03-10 03:30:00.25'), (3, TIMESTAMP'2024-11-03 01:30:00'), (4, NULL) e(id, ts) GROUP BY dayofmonth(ts)
SELECT cast(k AS bigint) IN (1, 2) FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) GROUP BY cast(k AS bigint)
SELECT id, sum(lag(id) OVER (ORDER BY id)) OVER (ORDER BY id) FROM range(3)
SELECT id, row_number() OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM range(2)
SELECT id, row_number() OVER (ORDER BY sum(id) OVER (PARTITION BY id % 2), id) r FROM range(3)
SELECT * FROM VALUES (1) l(k) LEFT JOIN VALUES (1) r(j) ON k = j AND k = (SELECT max(id) FROM range(2))
SELECT * FROM VALUES (1) l(k) LEFT JOIN VALUES (1) r(j) ON k = j AND k IN (SELECT id FROM range(2))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) FULL JOIN VALUES (1, 'a'), (1, 'd'), (3, 'c'), (NULL, 'b') r(k, y) ON l.k = r.k AND r.k >= (SELECT min(id) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) RIGHT JOIN VALUES (1, 'a'), (1, 'd'), (3, 'c'), (NULL, 'b') r(k, y) ON l.k = r.k AND r.k >= (SELECT min(id) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v))
SELECT * FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x) LEFT ANTI JOIN VALUES (1, 'a'), (1, 'd'), (3, 'c'), (NULL, 'b') r(k, y) ON l.k = r.k AND l.k >= (SELECT min(id) FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 20), (4, 'b', NULL), (5, 'b', 5), (6, NULL, NULL) t(id, g, v))
SELECT size(a) > 0 AND element_at(a, size(a)) = 1 FROM VALUES (array(1)), (array()) t(a)
SELECT length(s) = 10 AND to_date(s, 'yyyy-MM-dd') > '2024-01-01' FROM VALUES ('2024-01-02'), ('2024-01-02 10:00') t(s)
SELECT floor(v / 10) AS v FROM VALUES (25) t(v) GROUP BY floor(v / 10) HAVING floor(v / 10) > 0
SELECT from_json('{"d":"20240115"}', 'd date').d
RESET
SET spark.sql.ansi.enabled=true
SELECT s RLIKE '^[0-9]+$' AND cast(s AS int) > 1 FROM VALUES ('1'), ('22'), ('x'), (''), (NULL) t(s)
SELECT k = 1 OR 10 / (k - 1) > 1, k <> 1 AND 10 / (k - 1) > 1 FROM VALUES (1, 'a'), (2, 'b'), (NULL, 'c') l(k, x)
SELECT sum(cast(s AS int)) FILTER (WHERE s RLIKE '^[0-9]+$') FROM VALUES ('1'), ('22'), ('x'), (''), (NULL) t(s)
SELECT size(a) > 1 AND a[1] = 2, IF(size(a) > 1, a[1], NULL) FROM VALUES (array(1)), (array(1, 2)) t(a)
SELECT k <> 1 AND 10 / (k - 1) > 1 FROM VALUES (1), (2) t(k)
SELECT count_if(k <> 1 AND 10 / (k - 1) > 1) FROM VALUES (1), (2) t(k)
SELECT sum(10 / (k - 1)) FILTER (WHERE k <> 1) FROM VALUES (1), (2) t(k)
RESET
SET spark.sql.legacy.timeParserPolicy=CORRECTED
SELECT to_timestamp(s, 'yyyy-MM-dd HH:mm:ss z') FROM VALUES ('2024-01-15 10:11:12 +0100'), ('2024-01-15 10:11:12 +01:00'), ('2024-01-15 10:11:12 UTC+1') t(s)
