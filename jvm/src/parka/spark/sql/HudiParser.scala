package parka.spark.sql

import java.lang.reflect.{InvocationHandler, InvocationTargetException, Proxy}

import org.apache.spark.sql.catalyst.analysis.RelationTimeTravel
import org.apache.spark.sql.catalyst.expressions.{Attribute, Literal}
import org.apache.spark.sql.catalyst.parser.ParserInterface
import org.apache.spark.sql.catalyst.plans.logical.{
  LeafNode,
  LogicalPlan,
  SubqueryAlias,
  UnresolvedWith
}
import org.apache.spark.sql.internal.VariableSubstitution

/** A statement of Hudi's that Spark's grammar lacks. `names` are those in it that may be tables'.
  */
final case class EngineStatement(text: String, names: Seq[String]) extends LeafNode {
  override def output: Seq[Attribute] = Nil
  override lazy val resolved: Boolean = false
}

object HudiParser {
  private val Comments = """(?:\s|--[^\n]*+|/\*.*?\*/)*+"""
  private val Call = raw"(?is)${Comments}CALL\s+(?:spark_catalog\.)?(?:system\.)?(`?\w+`?\s*\(.*)".r
  private val Verbs = """(?:RUN|SCHEDULE|SHOW)\s+COMPACTION\s+ON|SHOW\s+INDEXES\s+(?:FROM|IN)"""
  private val OfTable = raw"(?is)$Comments(?:$Verbs)\s+(?:TABLE\s+)?([\w.`]*).*".r
  private val QuotesAndComments =
    """(?s)'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`[^`]*+`|--[^\n]*+|/\*.*?\*/""".r
  private val Name = """['"]([\w.`]+)['"]""".r

  /** A proxy, since the interface has other methods in each release of Spark. */
  def around(parser: ParserInterface): ParserInterface = {
    val handler: InvocationHandler = (_, method, arguments) => {
      def sparks = try method.invoke(parser, arguments: _*)
      catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
      if (method.getName != "parsePlan" && method.getName != "parseQuery") sparks
      else hudis(arguments(0).toString).getOrElse(withInstants(sparks.asInstanceOf[LogicalPlan]))
    }
    Proxy
      .newProxyInstance(getClass.getClassLoader, Array(classOf[ParserInterface]), handler)
      .asInstanceOf[ParserInterface]
  }

  private def hudis(text: String): Option[LogicalPlan] = {
    val substituted = new VariableSubstitution().substitute(text)
    // Spark's parser refuses a second statement, which the engine would run.
    def isOne =
      !QuotesAndComments.replaceAllIn(substituted, " ").matches("""(?s).*;[\s;]*[^\s;].*""")
    substituted match {
      case Call(call) if isOne =>
        Some(EngineStatement(s"CALL $call", Name.findAllMatchIn(call).map(_.group(1)).toList))
      case OfTable(name) if isOne => Some(EngineStatement(substituted, Seq(name)))
      case _ => None
    }
  }

  // Spark can't cast the instant in `TIMESTAMP AS OF '20240305101500123'`, so it becomes a version.
  private def withInstants(plan: LogicalPlan): LogicalPlan = plan.transformUpWithSubqueries {
    case travel @ RelationTimeTravel(_, Some(time: Literal), None)
        if String.valueOf(time.value).matches("""\d{14}(\d{3})?""") =>
      travel.copy(timestamp = None, version = Some(time.value.toString))
    case named: UnresolvedWith =>
      named.copy(cteRelations = named.cteRelations.map { case (name, query) =>
        name -> withInstants(query).asInstanceOf[SubqueryAlias]
      })
  }
}
