<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of a NameNode and a DataNode, at the version of PySpark's own Hadoop client. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>peakflow</groupId>
  <artifactId>hdfs-servers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <hadoop.version>3.5.0</hadoop.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-common</artifactId>
      <version>${hadoop.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-hdfs</artifactId>
      <version>${hadoop.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-hdfs-client</artifactId>
      <version>${hadoop.version}</version>
    </dependency>
  </dependencies>
</project>
