package parka.spark.sql

import org.apache.spark.sql.catalyst.analysis.{caseInsensitiveResolution, UnresolvedAttribute}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StringType

/** Java Hudi finds the target row of a `MERGE` by the key that `ON` or the source gives, and
  * ignores the rest of `ON`. Parka applies all of it. This tells where the two differ.
  */
private[sql] final class MergeCondition(on: Expression, target: ChangedTable, source: LogicalPlan)
    extends PredicateHelper {
  import MergeCondition._

  private val snapshot = target.table.snapshot
  private val key = snapshot.keyFields.map(_.toLowerCase)
  private val partition =
    if (snapshot.hasGlobalIndex) Nil else snapshot.partitionFields.map(_.toLowerCase)

  /** For each part of `ON`: the target's field that it sets equal to a value, and that value. */
  private val equalities: Seq[Option[(String, Expression)]] = splitConjunctivePredicates(on).map {
    case Equality(left, right) =>
      Seq(left -> right, right -> left).collectFirst {
        case (field, value) if target.pathIn(field).nonEmpty =>
          target.pathIn(field).mkString(".").toLowerCase -> value
      }
    case _ => None
  }

  /** Whether it says only that the key, and perhaps the partition, are the source's of the same
    * names.
    */
  def isByKeyAlone: Boolean = {
    val sameNames = equalities.flatten.collect {
      case (field, name: UnresolvedAttribute)
          if source
            .resolve(name.nameParts, SQLConf.get.resolver)
            .map(withoutAlias)
            .exists(own => fieldOf(source, field).exists(_.semanticEquals(own))) =>
        field
    }
    key.nonEmpty && sameNames.size == equalities.size && key.forall(sameNames.contains) && sameNames
      .forall((key ++ partition).contains)
  }

  /** Join conditions that find a source row and a stored row which only one of the two would match.
    */
  def disagreements: Seq[Expression] = {
    val equated = equalities.flatten
    val implied = (key ++ partition).filterNot(equated.map(_._1).contains).flatMap { field =>
      fieldOf(source, field).map(value => field -> Cast(value, stored(field).dataType))
    }
    val byKey = (equated ++ implied)
      .collect {
        case (field, value) if key.contains(field) => EqualNullSafe(stored(field), value)
        case (field, value) if partition.contains(field) =>
          EqualNullSafe(folderOf(field, stored(field)), folderOf(field, value))
      }
      .foldLeft[Expression](Literal.TrueLiteral)(And)
    def butNot(met: Expression, failed: Expression) =
      And(met, Not(EqualNullSafe(failed, Literal.TrueLiteral)))
    val nullPartitions =
      equated.map(_._1).filter(partition.contains).map(field => isInNullFolder(stored(field)))

    if (key.isEmpty || equated.size < equalities.size) Nil // Java takes only equalities.
    else if (!key.forall(equated.map(_._1).contains)) {
      if (key.forall(fieldOf(source, _).nonEmpty)) Seq(butNot(byKey, on), butNot(on, byKey))
      else Nil
    } else if (equated.exists { case (field, _) => !(key ++ partition).contains(field) })
      Seq(butNot(byKey, on))
    else nullPartitions.reduceOption(Or).map(some => butNot(And(byKey, some), on)).toSeq
  }

  private def stored(field: String): Expression = fieldOf(target.plan, field).get

  // Nulls have a partition too, which they share with empty text.
  private def folderOf(field: String, value: Expression): Expression =
    if (stored(field).dataType == StringType) Coalesce(Seq(Cast(value, StringType), Literal("")))
    else value

  private def isInNullFolder(column: Expression): Expression =
    if (column.dataType == StringType) Or(IsNull(column), EqualTo(column, Literal("")))
    else IsNull(column)
}

private[sql] object MergeCondition {

  /** A field is a column's name, or a path with dots. */
  def fieldOf(plan: LogicalPlan, field: String): Option[Expression] =
    plan.resolve(field.split('.').toSeq, caseInsensitiveResolution).map(withoutAlias)

  def withoutAlias(named: NamedExpression): Expression = named match {
    case Alias(value, _) => value
    case _ => named
  }
}
