<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that Spark needs for S3: hadoop-aws at the version of PySpark's own Hadoop client, and
     the modules of the AWS SDK that it calls, in place of the SDK's bundle. Spark has the rest. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>peakflow</groupId>
  <artifactId>s3-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <hadoop.version>3.5.0</hadoop.version>
    <sdk.version>2.35.4</sdk.version>
    <excludeGroupIds>io.netty,org.slf4j,org.apache.httpcomponents,commons-</excludeGroupIds>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-aws</artifactId>
      <version>${hadoop.version}</version>
      <exclusions>
        <exclusion>
          <groupId>software.amazon.awssdk</groupId>
          <artifactId>bundle</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>software.amazon.awssdk</groupId>
      <artifactId>s3-transfer-manager</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>software.amazon.awssdk</groupId>
      <artifactId>sts</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>software.amazon.awssdk</groupId>
      <artifactId>apache-client</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>software.amazon.awssdk</groupId>
      <artifactId>netty-nio-client</artifactId>
      <version>${sdk.version}</version>
    </dependency>
  </dependencies>
</project>
