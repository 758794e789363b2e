package parka.spark.sql

import scala.util.Try

import org.apache.spark.sql.{Row, SparkSession}
import org.apache.spark.sql.catalyst.CatalystTypeConverters
import org.apache.spark.sql.catalyst.analysis.{EliminateSubqueryAliases, ResolvedTable}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.command.DropTableCommand
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.types.StructType

import parka.spark.{HudiTable, ParkaException}

/** Takes over each statement on a Hudi table as soon as Spark has found that table. Spark's own
  * rules would count the meta columns among those to be written.
  */
final class Statements(spark: SparkSession) extends Rule[LogicalPlan] {
  import Statements.Hudi

  override def apply(plan: LogicalPlan): LogicalPlan =
    plan.resolveOperatorsDown(rowChanges.orElse(definitions))

  private val rowChanges: PartialFunction[LogicalPlan, LogicalPlan] = {
    case insert: InsertIntoStatement if Hudi.unapply(insert.table).nonEmpty =>
      Inserts.of(insert, Hudi.unapply(insert.table).get)
    case write: V2WriteCommand if Hudi.unapply(write.table).nonEmpty =>
      Inserts.of(write, Hudi.unapply(write.table).get)
    case update @ UpdateTable(Hudi(_), _, _) => RowChanges.of(update)
    case delete @ DeleteFromTable(Hudi(_), _) => RowChanges.of(delete)
    case merge: MergeIntoTable
        if Hudi
          .unapply(merge.targetTable)
          .nonEmpty && merge.sourceTable.resolved && merge.duplicateResolved =>
      new Merge(merge).command
  }

  private val definitions: PartialFunction[LogicalPlan, LogicalPlan] = {
    // Its columns are known only once it has run. Spark 4 runs its own procedures here too.
    case EngineStatement(text, names) =>
      val identifiers = names.distinct.flatMap(name =>
        Try(spark.sessionState.sqlParser.parseTableIdentifier(name)).toOption
      )
      val found = identifiers
        .filter(name => (name.table +: name.database.toSeq).forall(_.matches("\\w+")))
        .flatMap(CatalogEntries.find(spark, _))
      Procedures
        .inSpark(spark, text)
        .getOrElse(EngineSql.run(spark, text, found.groupBy(_.name).values.map(_.head).toSeq))
    case drop: DropTableCommand
        if drop.purge && CatalogEntries.find(spark, drop.tableName).nonEmpty =>
      HudiCommand
        .withoutRows(s"DROP TABLE ${drop.tableName} PURGE")(CatalogEntries.purge(_, drop.tableName))
    case statement: Command if isEngines(statement) && tableOf(statement).nonEmpty =>
      throughEngine(statement, tableOf(statement).get)
  }

  private def isEngines(statement: Command): Boolean = statement match {
    case _: AddColumns | _: DropColumns | _: RenameColumn | _: ReplaceColumns |
        _: SetTableProperties | _: UnsetTableProperties =>
      true
    case _: AddPartitions | _: DropPartitions | _: TruncateTable | _: TruncatePartition |
        _: RepairTable =>
      true
    case _: CreateIndex | _: DropIndex | _: ShowPartitions | _: ShowColumns | _: ShowCreateTable =>
      true
    case _ => statement.nodeName.startsWith("AlterColumn") // Spark 4 calls it AlterColumns.
  }

  private def tableOf(statement: Command): Option[HudiTable] =
    statement.children.collectFirst { case ResolvedTable(_, _, table: HudiTable, _) => table }

  private def throughEngine(statement: Command, table: HudiTable): HudiCommand = {
    val origin = statement.origin
    val script = origin.sqlText.getOrElse(throw ParkaException.unsupported(
        s"${statement.nodeName} on a Hudi table must be written in SQL"))
    // Spark's parser counts code points.
    val characters = script.codePoints.toArray
    val (start, end) =
      (origin.startIndex.getOrElse(0), origin.stopIndex.fold(characters.length)(_ + 1))
    val text = new String(characters, start, end - start)
    HudiCommand(
      s"${statement.nodeName} ${table.name}",
      statement.output,
      session => {
        val rows = EngineSql.run(session, text, Seq(table))
        if (statement.isInstanceOf[AlterTableCommand] && CatalogEntries.metastore(session).isEmpty)
          alterEntry(session, statement, table)
        val convert = CatalystTypeConverters.createToScalaConverter(rows.schema)
        if (statement.output.isEmpty) Nil else rows.data.map(convert(_).asInstanceOf[Row])
      }
    )
  }

  private def alterEntry(session: SparkSession, statement: Command, table: HudiTable): Unit = {
    val (catalog, entry) = (session.sessionState.catalog, table.entry.get)
    statement match {
      case set: SetTableProperties =>
        catalog.alterTable(entry.copy(properties = entry.properties ++ CatalogEntries.storable(
              set.properties), comment = set.properties.get("comment").orElse(entry.comment)))
      case unset: UnsetTableProperties =>
        catalog.alterTable(entry.copy(properties = entry.properties -- unset.propertyKeys))
      case _ =>
        val columns = table.forChanges.schema.filterNot(column =>
          entry.partitionColumnNames.contains(column.name)
        )
        catalog.externalCatalog.alterTableDataSchema(entry.database, entry.identifier.table,
          StructType(columns))
    }
  }
}

private[sql] object Statements {
  object Hudi {
    def unapply(plan: LogicalPlan): Option[HudiTable] = EliminateSubqueryAliases(plan) match {
      case relation: DataSourceV2Relation =>
        Some(relation.table).collect { case table: HudiTable => table }
      case _ => None
    }
  }
}
