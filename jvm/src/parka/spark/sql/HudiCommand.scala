package parka.spark.sql

import org.apache.spark.sql.{Row, SparkSession}
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.command.LeafRunnableCommand

/** A statement on a Hudi table. Its query is hidden from Spark's optimizer until it runs, since
  * after a conflict it must be planned again on a newer snapshot.
  */
final case class HudiCommand(description: String, override val output: Seq[Attribute],
    work: HudiCommand.Work)
    extends LeafRunnableCommand {
  override def run(spark: SparkSession): Seq[Row] = work.run(spark)
  override def argString(maxFields: Int): String = description
}

object HudiCommand {
  trait Work {
    def run(spark: SparkSession): Seq[Row]
  }

  def withoutRows(description: String)(work: SparkSession => Unit): HudiCommand =
    HudiCommand(description, Nil, spark => { work(spark); Nil })
}
