package parka.spark.read

import org.apache.spark.sql.connector.expressions.{Expression, Literal, NamedReference}
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** A `ParkaCondition`. It only skips files and row groups: Spark still filters the rows. */
final case class Condition(column: String, test: Int, values: Seq[String]) {
  def texts: Seq[String] = Seq(column, test.toString, values.size.toString) ++ values
}

object Condition {
  private val In = 0
  private val Less = 1
  private val AtLeast = 4
  private val Tests = Map("=" -> In, "<=>" -> In, "IN" -> In, "<" -> Less, "<=" -> 2, ">" -> 3,
    ">=" -> AtLeast, "IS_NULL" -> 5, "IS_NOT_NULL" -> 6)
  private val Mirrored =
    Map("=" -> "=", "<=>" -> "<=>", "<" -> ">", "<=" -> ">=", ">" -> "<", ">=" -> "<=")

  /** Conditions that every row which meets the predicate meets too. */
  def of(predicate: Expression, columns: StructType): Seq[Condition] = predicate match {
    case node: Predicate => of(node.name, node.children.toList, columns)
    case _ => Nil
  }

  private def of(name: String, operands: List[Expression], columns: StructType): Seq[Condition] =
    (name, operands) match {
      case ("AND", _) => operands.flatMap(of(_, columns))
      case ("OR", List(left, right)) =>
        for (
          a <- of(left, columns); b <- of(right, columns)
          if a.test == In && b.test == In && a.column == b.column
        )
          yield a.copy(values = a.values ++ b.values)
      case (_, List(value: Literal[_], column: NamedReference)) if Mirrored.contains(name) =>
        of(Mirrored(name), List(column, value), columns)
      case (_, (reference: NamedReference) :: values) =>
        columns.find(column => reference.fieldNames.toSeq == Seq(column.name)).toSeq.flatMap {
          column =>
            val texts = values.flatMap(textOf(_, column.dataType))
            if (texts.size < values.size) Nil
            else if (name == "STARTS_WITH") withPrefix(column.name, texts.head)
            else Tests.get(name).map(Condition(column.name, _, texts)).toSeq
        }
      case _ => Nil
    }

  private def withPrefix(column: String, prefix: String): Seq[Condition] =
    Condition(column, AtLeast, Seq(prefix)) +: prefix.lastOption.filter(_ < 127).toSeq.map { last =>
      Condition(column, Less, Seq(prefix.init + (last + 1).toChar))
    }

  private def textOf(operand: Expression, columnType: DataType): Option[String] = operand match {
    case literal: Literal[_] if literal.dataType == columnType =>
      (literal.value: Any, columnType) match {
        case (text: UTF8String, StringType) =>
          Some(text.toString).filter(UTF8String.fromString(_) == text)
        case (flag: Boolean, _) => Some(if (flag) "1" else "0")
        case (number: Float, _) => Some(number.toDouble.toString)
        case (number: Decimal, kind: DecimalType) =>
          Some(number.toJavaBigDecimal.setScale(kind.scale).unscaledValue.toString)
        case (number: Number, _) => Some(number.toString)
        case _ => None
      }
    case _ => None
  }
}
