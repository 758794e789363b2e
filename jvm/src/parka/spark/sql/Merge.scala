package parka.spark.sql

import org.apache.spark.sql.catalyst.analysis.{UnresolvedAttribute, UnresolvedStar}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.Count
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.types.{LongType, StringType}

import parka.spark.ParkaException
import parka.spark.write.{Statement, Write}

/** Joins a `MERGE`'s source and table into the columns of src/connectors/statements/merged_rows.h,
  * from which the engine makes one upsert. The rules are those of Parka's own SQL.
  */
private[sql] final class Merge(statement: MergeIntoTable) {
  import Merge._

  private val target = new ChangedTable(statement.targetTable)
  private val source = statement.sourceTable
  private val snapshot = target.table.snapshot
  private val condition = new MergeCondition(statement.mergeCondition, target, source)

  private val sourceRow = Alias(MonotonicallyIncreasingID(), "merge row")()
  private val targetMark = Alias(Literal(true), "merge target")()
  private val hasSource = IsNotNull(UnresolvedAttribute.quoted(sourceRow.name))
  private val hasTarget = IsNotNull(UnresolvedAttribute.quoted(targetMark.name))
  private val isMatched = And(hasSource, hasTarget)
  private val isNew = Not(hasTarget)

  private val matched = statement.matchedActions.map(clauseOf(_, isMatched, None))
  private val notMatched = statement.notMatchedActions.map(clauseOf(_, isNew, Some(source)))
  private val bySource =
    statement.notMatchedBySourceActions.map(clauseOf(_, Not(hasSource), Some(target.plan)))
  private val clauses = matched ++ notMatched ++ bySource

  private val isUpsert = bySource.isEmpty &&
    statement.matchedActions == Seq(UpdateStarAction(None)) && statement.notMatchedActions == Seq(
      InsertStarAction(None))

  def command: HudiCommand =
    if (isUpsert && condition.isByKeyAlone)
      HudiCommand.withoutRows(s"MERGE INTO ${target.table.name}") { spark =>
        // The index finds the rows, as in Java, so the table needn't be joined.
        val rows = Project(
          target.data.map(column => Alias(notMatched.head.values(column.name), column.name)()),
          source)
        val options = target.table.options + ("hoodie.datasource.write.operation" -> "upsert")
        Write(target.table.location, options)
          .run(ChangedTable.checked(SparkVersion.ofRows(spark, rows)))
      }
    else {
      val disagreements =
        if (isUpsert) Nil
        else
          condition.disagreements.map { on =>
            Project(Alias(Literal(Disagreement), Clause)() +: oldValues,
              Join(target.plan, source, LeftSemi, Some(on), JoinHint.NONE))
          }
      target.command("MERGE INTO",
        Statement(Statement.Merge, clauses = clauses.map(_.action), isUpsert = isUpsert),
        chosenRows +: disagreements: _*)
    }

  private def inSource(field: String): Option[Expression] = MergeCondition.fieldOf(source, field)

  /** A clause that sees only one `side` may name that side's columns without its alias. */
  private def clauseOf(
      action: MergeAction, when: Expression, side: Option[LogicalPlan]): MergeClause = {
    def bound(expression: Expression) = expression.transformUp { case name: UnresolvedAttribute =>
      side
        .flatMap(_.resolve(name.nameParts, SQLConf.get.resolver))
        .map(MergeCondition.withoutAlias)
        .getOrElse(name)
    }
    def assigned(assignments: Seq[Assignment]) =
      target.valuesOf(assignments.map(each => Assignment(each.key, bound(each.value))))
    def fromSource(columns: Seq[Attribute]) = assigned(columns.map { column =>
      Assignment(
        column,
        inSource(column.name).getOrElse(throw ParkaException.invalid(
            s"* needs the column ${column.name}, which the source lacks. " +
              "Add it there, or name the columns to set"))
      )
    })
    val (kind, values) = action match {
      case update: UpdateAction => "update" -> assigned(update.assignments)
      case insert: InsertAction => "insert" -> assigned(insert.assignments)
      case _: UpdateStarAction => "update" -> fromSource(target.data)
      case _: InsertStarAction => "insert" -> fromSource(target.data)
      // A delete's ordering values are compared with the stored row's, as an update's are.
      case _ =>
        val orders = (column: Attribute) =>
          snapshot.orderingFields.exists(_.split('.').head.equalsIgnoreCase(column.name))
        "delete" -> fromSource(target.data
            .filter(column => side.isEmpty && orders(column) && inSource(column.name).nonEmpty))
    }
    MergeClause(kind, action.condition.map(bound).fold(when)(And(when, _)), values)
  }

  private def oldValues: Seq[NamedExpression] =
    (target.data ++ target.keyAndPartition).map(column => Alias(column, s"old ${column.name}")())

  private def joined: LogicalPlan = {
    val kind = (notMatched.nonEmpty, bySource.nonEmpty) match {
      case (true, true) => FullOuter
      case (true, false) => RightOuter
      case (false, true) => LeftOuter
      case (false, false) => Inner
    }
    val (left, right) = (Project(target.plan.output :+ targetMark, target.plan),
      Project(source.output :+ sourceRow, source))
    Join(left, right, kind, Some(statement.mergeCondition), JoinHint.NONE)
  }

  /** A source row's ordering values: its columns of those names, or else what an update sets them
    * to.
    */
  private def sourceOrdering(mayBeAssigned: Boolean): Seq[Expression] = {
    val values = snapshot.orderingFields.flatMap { field =>
      val assigned = matched
        .filter(_ => mayBeAssigned)
        .flatMap(_.values.find(_._1.equalsIgnoreCase(field)))
        .map(_._2)
      val kind = MergeCondition.fieldOf(target.plan, field).get.dataType
      val (alike, unlike) = inSource(field).partition(_.dataType == kind)
      (alike ++ assigned ++ unlike.map(Cast(_, kind, None, EvalMode.TRY))).headOption
    }
    if (values.size == snapshot.orderingFields.size) values else Nil
  }

  /** What tells new rows apart, if every insert writes the source's own key and partition. */
  private val identityOfNew: Seq[Expression] = {
    val fields = snapshot.keyFields ++ snapshot.partitionFields
    val kept = fields.flatMap { field =>
      inSource(field).filter(own =>
        notMatched.forall(_.values.exists { case (name, value) =>
          name.equalsIgnoreCase(field) && value.children == Seq(own)
        })
      )
    }
    def hasOrdering = sourceOrdering(mayBeAssigned = false).nonEmpty
    if (snapshot.keyFields.nonEmpty && kept.size == fields.size && hasOrdering) kept
    else Nil
  }

  /** Of the source rows for one target row, that with the greatest ordering value is chosen, and
    * only then its clause.
    */
  private def chosenRows: LogicalPlan = {
    def named(name: String) = UnresolvedAttribute.quoted(name)
    def texts(values: Seq[Expression]) = CreateArray(values.map(Cast(_, StringType)))
    val stored =
      if (target.keyAndPartition.nonEmpty) target.keyAndPartition
      else
        (snapshot.keyFields ++ snapshot.partitionFields)
          .flatMap(MergeCondition.fieldOf(target.plan, _))
    // New rows that aren't compared are only spread over the tasks, in a way that a retry repeats.
    val spread = Seq(new XxHash64(
        Literal(0) +: source.output.filter(column => RowOrdering.isOrderable(column.dataType))))
    val identity = Seq(hasTarget,
      If(hasTarget, texts(stored), texts(if (identityOfNew.nonEmpty) identityOfNew else spread)))
    val ordering = sourceOrdering(mayBeAssigned = true)
    val choice = Alias(CaseWhen(clauses.zipWithIndex.map { case (clause, number) =>
        clause.applies -> Literal(number)
      }), Clause)()
    val sortKeys = ordering.zipWithIndex.map { case (value, index) =>
      Alias(If(hasSource, value, Literal(null)), s"merge order $index")()
    }
    val withClause = Project(Seq(UnresolvedStar(None), choice) ++ sortKeys, joined)

    val order = (sortKeys.map(_.name) :+ sourceRow.name).map(name =>
      SortOrder(named(name), Descending, NullsLast, Nil)
    )
    val choosesMatch = ordering.nonEmpty || snapshot.laterWriteWins
    // Two source rows may delete the same target row: the result is the same, so it is not an
    // ambiguous match.
    val isAmbiguous = !choosesMatch && matched.exists(_.action != "delete")
    val applicable = IsNotNull(named(Clause))
    val candidates = if (choosesMatch) withClause else Filter(applicable, withClause)
    val rank =
      WindowExpression(RowNumber(), WindowSpecDefinition(identity, order, UnspecifiedFrame))
    val matches = WindowExpression(Count(Literal(1)).toAggregateExpression(),
      WindowSpecDefinition(identity, Nil, UnspecifiedFrame))
    val count = if (isAmbiguous) If(isMatched, matches, Literal(1L)) else Literal(1L, LongType)
    val ranked = Project(Seq(UnresolvedStar(None), Alias(rank, Rank)(), Alias(count, MatchCount)()),
      candidates)
    val isCompared = if (identityOfNew.nonEmpty) hasSource else isMatched
    val chosen =
      Filter(And(applicable, Or(Not(isCompared), EqualTo(named(Rank), Literal(1)))), ranked)

    val newValues =
      for ((clause, number) <- clauses.zipWithIndex; (name, value) <- clause.values)
        yield Alias(CaseWhen(Seq(EqualTo(named(Clause), Literal(number)) -> value)),
          s"new $number $name")()
    Project(Seq(named(Clause), named(MatchCount)) ++ newValues ++ oldValues, chosen)
  }
}

private[sql] object Merge {
  val Clause = "merge clause"
  val MatchCount = "merge match count"
  val Rank = "merge rank"
  val Disagreement = -1

  /** `values` are by the table's column. */
  final case class MergeClause(action: String, applies: Expression, values: Map[String, Expression])
}
