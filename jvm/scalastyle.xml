<scalastyle>
  <name>Parka</name>
  <check level="error" class="org.scalastyle.file.FileLengthChecker" enabled="true">
    <parameters><parameter name="maxFileLength">300</parameter></parameters>
  </check>
  <check level="error" class="org.scalastyle.scalariform.MethodLengthChecker" enabled="true">
    <parameters><parameter name="maxLength">50</parameter></parameters>
  </check>
  <check level="error" class="org.scalastyle.scalariform.ClassNamesChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.ObjectNamesChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.MethodNamesChecker" enabled="true">
    <parameters><parameter name="regex">^([a-z][A-Za-z0-9]*|\+\+?)$</parameter></parameters>
  </check>
  <check level="error" class="org.scalastyle.scalariform.EqualsHashCodeChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.PublicMethodsHaveTypeChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.ReturnChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.SimplifyBooleanExpressionChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.StructuralTypeChecker" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.NotImplementedErrorUsage" enabled="true"/>
  <check level="error" class="org.scalastyle.scalariform.UppercaseLChecker" enabled="true"/>
</scalastyle>
