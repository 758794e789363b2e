package parka.spark.write

import org.apache.spark.sql.{DataFrame, SaveMode, SparkSession}
import org.apache.spark.sql.types.StructType
import org.slf4j.LoggerFactory

import parka.spark.{Options, ParkaException}
import parka.spark.arrow.ArrowTypes
import parka.spark.engine.Operation.{text, texts}

/** A micro-batch. See `ParkaWriteSource` for `javaSink`. */
final case class MicroBatch(query: String, number: Long, javaSink: Option[String])

/** The statement that a write's rows come from: the rest of a `ParkaWriteSource`. */
final case class Statement(
    kind: Int, partition: Seq[(String, Option[String])] = Nil, assigned: Seq[String] = Nil,
    clauses: Seq[String] = Nil, isUpsert: Boolean = false
)

object Statement {
  val Absent = 0
  val Insert = 1
  val InsertOverwrite = 2
  val Create = 3
  val Update = 4
  val Delete = 5
  val Merge = 6
}

/** One commit, and the table services and the catalog sync that follow it. */
final case class Write(
    location: String, options: Options, mode: SaveMode = SaveMode.Append,
    statement: Statement = Statement(Statement.Absent), batch: Option[MicroBatch] = None
) {
  def run(rows: DataFrame): Unit = run(rows.sparkSession, rows.schema, _ => rows)

  /** See [[Driver]] for `rows`. */
  def run(spark: SparkSession, columns: StructType, rows: String => DataFrame): Unit = {
    val modes = Seq(SaveMode.Append, SaveMode.Overwrite, SaveMode.Ignore, SaveMode.ErrorIfExists)
    val partition = statement.partition.flatMap { case (name, value) =>
      Seq(text(name), text(value))
    }.toArray
    val reply = ArrowTypes.exported(ArrowTypes.plain(columns)) { schema =>
      new Driver(spark, options, rows).run(_.call(_.write(
            _,
            text(location),
            texts(options),
            modes.indexOf(mode),
            schema,
            text(batch.map(_.query)),
            batch.fold(0L)(_.number),
            text(batch.flatMap(_.javaSink)),
            statement.kind,
            partition,
            texts(statement.assigned),
            texts(statement.clauses),
            statement.isUpsert
          )))
    }
    val summary = reply.text()
    LoggerFactory.getLogger("parka").info(s"$location: $summary")
    // As with Hudi's jar, since readers that go by the catalog would miss rows.
    if (reply.flag())
      throw new ParkaException(
        ParkaException.Io,
        s"the write to $location is committed, but its catalog sync failed, as the log says. " +
          "Don't write the rows again: the next write or sync catches up"
      )
  }
}
