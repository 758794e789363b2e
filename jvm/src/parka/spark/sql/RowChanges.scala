package parka.spark.sql

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructType}

import parka.spark.{HudiTable, ParkaException}
import parka.spark.write.{Statement, Write}

/** The table that an `UPDATE`, `DELETE` or `MERGE` changes, under the name that the statement gives
  * it.
  */
private[sql] final class ChangedTable(aliased: LogicalPlan) {
  val table: HudiTable = Statements.Hudi.unapply(aliased).get.forChanges
  val plan: LogicalPlan = aliased.transform { case relation: DataSourceV2Relation =>
    relation.copy(table = table)
  }
  val data: Seq[Attribute] = plan.output.filterNot(column => HudiTable.MetaColumns(column.name))

  /** Empty if the table has no meta columns. */
  val keyAndPartition: Seq[Attribute] =
    plan.output.filter(c => c.name == HudiTable.KeyColumn || c.name == HudiTable.PartitionColumn)

  /** The new value of each column that is assigned to, in whole or in part, by its name. */
  def valuesOf(assignments: Seq[Assignment]): Map[String, Expression] = {
    val paths = assignments.map(assignment => pathOf(assignment.key) -> assignment.value)
    paths.groupBy(_._1.head).map { case (name, within) =>
      val column = data
        .find(_.name == name)
        .getOrElse(throw ParkaException.invalid(s"the meta column $name can't be set"))
      name -> valueAfter(column, name, within.map { case (path, value) => path.tail -> value })
    }
  }

  /** The column, and then the fields within it, that an expression names. Empty if it is anything
    * else.
    */
  def pathIn(expression: Expression): Seq[String] = expression match {
    case name: UnresolvedAttribute =>
      plan.resolve(name.nameParts, SQLConf.get.resolver).toSeq.flatMap(pathIn)
    case column: Attribute if plan.outputSet.contains(column) =>
      plan.output.filter(_.exprId == column.exprId).map(_.name)
    case Alias(inner, _) => pathIn(inner)
    case field: GetStructField =>
      Some(pathIn(field.child))
        .filter(_.nonEmpty)
        .toSeq
        .flatMap(_ :+ field.childSchema(field.ordinal).name)
    case _ => Nil
  }

  private def pathOf(key: Expression): Seq[String] =
    Some(pathIn(key)).filter(_.nonEmpty).getOrElse {
      throw ParkaException.invalid(s"${table.name} has no column ${key.sql} to write. " +
        s"It has ${data.map(_.name).mkString(", ")}")
    }

  private def valueAfter(
      old: Expression, name: String, assignments: Seq[(Seq[String], Expression)]): Expression =
    (assignments, old.dataType) match {
      case (Seq(), _) => old
      case (Seq((Seq(), value)), kind) => ChangedTable.converted(value, kind)
      case (_, StructType(fields)) if assignments.forall(_._1.nonEmpty) =>
        CreateNamedStruct(fields.toSeq.zipWithIndex.flatMap { case (field, index) =>
          val within = assignments.collect {
            case (path, value) if path.head == field.name => path.tail -> value
          }
          Seq(Literal(field.name), valueAfter(GetStructField(old, index), field.name, within))
        })
      case _ => throw ParkaException.invalid(s"the column $name is given twice")
    }

  /** The rows are those of all the queries, by name. Wherever one reads this table by its name, it
    * does so at the snapshot of each attempt.
    */
  def command(description: String, statement: Statement, queries: LogicalPlan*): HudiCommand =
    HudiCommand.withoutRows(s"$description ${table.name}") { spark =>
      val rows = queries
        .map(SparkVersion.ofRows(spark, _))
        .reduce(_.unionByName(_, allowMissingColumns = true))
      val analyzed = ChangedTable.checked(rows).queryExecution.analyzed
      def at(snapshot: String) = analyzed.transformDownWithSubqueries {
        case relation: DataSourceV2Relation =>
          val same = Statements.Hudi
            .unapply(relation)
            .filter(found => found.entry.nonEmpty && found.location == table.location)
          same.fold(relation)(found => relation.copy(table = found.at(snapshot)))
      }
      Write(table.location, table.options, statement = statement).run(spark, analyzed.schema,
        snapshot => SparkVersion.ofRows(spark, at(snapshot)))
    }
}

private[sql] object ChangedTable {

  private val IsAssigned = TreeNodeTag[Unit]("parka assignment")

  /** A value that doesn't fit is an error, and never a null. */
  def converted(value: Expression, kind: DataType): Expression = {
    val cast = Cast(value, kind, Some(SQLConf.get.sessionLocalTimeZone), EvalMode.ANSI)
    cast.setTagValue(IsAssigned, ())
    cast
  }

  /** Throws if one of those values has its column's fields in another order, since a cast goes by
    * position.
    */
  def checked(rows: DataFrame): DataFrame = {
    def swaps(from: DataType, to: DataType): Boolean = (from, to) match {
      case (ArrayType(a, _), ArrayType(b, _)) => swaps(a, b)
      case (MapType(_, a, _), MapType(_, b, _)) => swaps(a, b)
      case (StructType(a), StructType(b)) =>
        val (stated, wanted) = (a.toSeq.map(_.name.toLowerCase), b.toSeq.map(_.name.toLowerCase))
        (stated != wanted && stated.toSet == wanted.toSet) || a.zip(b).exists { case (x, y) =>
          swaps(x.dataType, y.dataType)
        }
      case _ => false
    }
    rows.queryExecution.analyzed.foreach(_.expressions.foreach(_.foreach {
      case cast: Cast
          if cast.getTagValue(IsAssigned).nonEmpty && swaps(cast.child.dataType, cast.dataType) =>
        throw ParkaException.unsupported(
          s"the fields of ${cast.child.dataType.sql} are in another order than those of " +
            s"${cast.dataType.sql}. Put them in order, as with named_struct")
      case _ =>
    }))
    rows
  }
}

/** `UPDATE` and `DELETE`: a query chooses the rows, and the engine writes them. */
private[sql] object RowChanges {
  def of(update: UpdateTable): HudiCommand = {
    val target = new ChangedTable(update.table)
    val values = target.valuesOf(update.assignments)
    val columns =
      target.data.map(column => Alias(values.getOrElse(column.name, column), column.name)())
    val chosen = update.condition.fold(target.plan)(Filter(_, target.plan))
    target.command("UPDATE", Statement(Statement.Update, assigned = values.keys.toSeq),
      Project(columns ++ target.keyAndPartition, chosen))
  }

  def of(delete: DeleteFromTable): HudiCommand = {
    val target = new ChangedTable(delete.table)
    val columns = if (target.keyAndPartition.isEmpty) target.data else target.keyAndPartition
    target.command("DELETE FROM", Statement(Statement.Delete),
      Project(columns, Filter(delete.condition, target.plan)))
  }
}
