package parka.spark.arrow

import org.apache.spark.sql.parkabridge.SparkInternals
import org.apache.spark.sql.types._

import parka.spark.ParkaException
import parka.spark.engine.Native.library

/** Between Spark's types and Arrow's formats. */
object ArrowTypes {
  private val MaxDepth = 60
  private val DecimalFormat = """d:(\d+),(\d+)(?:,128)?""".r
  private val Formats: Map[DataType, String] = Map(
    NullType -> "n",
    BooleanType -> "b",
    IntegerType -> "i",
    LongType -> "l",
    FloatType -> "f",
    DoubleType -> "g",
    StringType -> "u",
    BinaryType -> "z",
    DateType -> "tdD",
    TimestampType -> "tsu:UTC",
    TimestampNTZType -> "tsu:"
  )

  /** The same values, in types that Arrow has. Throws if Hudi can't store them. */
  def plain(columns: StructType): StructType = StructType(columns.map { column =>
    StructField(column.name, plain(column.dataType, column.name, 0))
  })

  private def plain(dataType: DataType, column: String, depth: Int): DataType = {
    if (depth > MaxDepth)
      throw ParkaException.invalid(
        s"the column $column is nested more than $MaxDepth levels deep. Flatten it")
    def inner(part: DataType) = plain(part, column, depth + 1)
    SparkInternals.storedType(dataType) match {
      case _: StringType => StringType
      case ArrayType(element, _) => ArrayType(inner(element))
      case MapType(key, value, _) => MapType(inner(key), inner(value))
      case StructType(fields) => StructType(fields.map(f => StructField(f.name, inner(f.dataType))))
      case known @ (ByteType | ShortType | _: DecimalType) => known
      case known if Formats.contains(known) => known
      case other =>
        throw ParkaException.unsupported(
          s"Hudi can't store the ${other.sql} in the column $column. Cast it to another type")
    }
  }

  /** Lends the address of an `ArrowSchema` that has these [[plain]] columns. */
  def exported[A](columns: StructType)(use: Long => A): A = {
    val schema = ArrowSchema.allocate()
    try use(fill(schema, "", columns).address)
    finally {
      library.releaseSchema(schema.address)
      library.free(schema.address)
    }
  }

  private[arrow] def fill(schema: ArrowSchema, name: String, dataType: DataType,
      isNullable: Boolean = true): ArrowSchema = {
    def child(name: String, part: DataType, isNullable: Boolean = true) =
      fill(ArrowSchema.allocate(), name, part, isNullable)
    val (format, children) = dataType match {
      case ByteType | ShortType => "i" -> Nil
      case decimal: DecimalType => s"d:${decimal.precision},${decimal.scale}" -> Nil
      case ArrayType(element, _) => "+l" -> Seq(child("element", element))
      case StructType(fields) =>
        "+s" -> fields.toSeq.map(f => child(f.name, f.dataType, f.nullable))
      case MapType(key, value, _) =>
        val entry = new StructType().add("key", key, nullable = false).add("value", value)
        "+m" -> Seq(child("entries", entry, isNullable = false))
      case _ => Formats(dataType) -> Nil
    }
    schema.fill(format, name, isNullable, children)
  }

  private[arrow] def columnsOf(schema: ArrowSchema): StructType =
    StructType(schema.children.map(field => StructField(field.name, typeOf(field))))

  private def typeOf(schema: ArrowSchema): DataType = schema.format match {
    case "+s" => columnsOf(schema)
    case "+l" => ArrayType(typeOf(schema.children.head))
    case "+m" =>
      val entry = schema.children.head.children
      MapType(typeOf(entry(0)), typeOf(entry(1)))
    case DecimalFormat(precision, scale) => DecimalType(precision.toInt, scale.toInt)
    case format if format.startsWith("tsu:") && format != "tsu:" => TimestampType
    case format =>
      Formats.collectFirst { case (dataType, `format`) => dataType }.getOrElse {
        throw ParkaException.unsupported(
          s"Spark has no type for ${schema.name}, which is Arrow's $format")
      }
  }
}
