package parka.spark.read

import org.apache.spark.sql.types.StructType

import parka.spark.Options
import parka.spark.arrow.BatchReader
import parka.spark.engine.Operation
import parka.spark.engine.Operation.{text, texts}

/** A table as it stood when it was opened: a `ParkaSnapshot`, and its columns. */
final case class Snapshot(
    path: String, name: String, isMergeOnRead: Boolean, keyFields: Seq[String],
    partitionFields: Seq[String], orderingFields: Seq[String], hasGlobalIndex: Boolean,
    laterWriteWins: Boolean, columns: StructType
)

object Snapshot {
  def open(location: String, options: Options, forChanges: Boolean): Snapshot = {
    // A stream has no beginning, and Spark asks for its columns before it says that it is one.
    val isOpenEnded = !options.has(ReadOptions.Begin) && ReadOptions.isIncremental(options)
    val taken = if (isOpenEnded) ReadOptions.withoutRange(options) else options
    val changes = isOpenEnded && ReadOptions.asksForChanges(options)
    Operation.using(taken) { operation =>
      val reply =
        operation.call(_.openSnapshot(_, text(location), texts(taken), changes, forChanges))
      Snapshot(reply.text(), reply.text(), reply.flag(), reply.texts(), reply.texts(),
        reply.texts(), reply.flag(), reply.flag(), BatchReader.using(operation)(_.columns))
    }
  }
}

/** The options that say which rows a read gives. */
object ReadOptions {
  val QueryType = "hoodie.datasource.query.type"
  val Format = "hoodie.datasource.query.incremental.format"
  val Begin = "hoodie.datasource.read.begin.instanttime"
  val End = "hoodie.datasource.read.end.instanttime"
  val AsOf = "as.of.instant"

  def isIncremental(options: Options): Boolean =
    options.get(QueryType).exists(_.equalsIgnoreCase("incremental"))

  def asksForChanges(options: Options): Boolean =
    isIncremental(options) && options.get(Format).exists(_.equalsIgnoreCase("cdc"))

  def withoutRange(options: Options): Options =
    options.without(QueryType, "hoodie.datasource.view.type", Format, Begin, End, AsOf)
}
