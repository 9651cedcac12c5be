<?xml version="1.0" encoding="UTF-8"?>
<!-- The class path of the Pulsar that deploy/broker runs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.sluice</groupId>
  <artifactId>local-pulsar</artifactId>
  <version>4.2.4</version>
  <packaging>pom</packaging>

  <dependencyManagement>
    <dependencies>
      <!-- The versions that Pulsar was built with. The versions that Maven would resolve do not work together. -->
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${project.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-broker</artifactId>
      <version>${project.version}</version>
      <!-- These would look for a cloud's metadata server. -->
      <exclusions>
        <exclusion>
          <groupId>io.opentelemetry.contrib</groupId>
          <artifactId>opentelemetry-gcp-resources</artifactId>
        </exclusion>
        <exclusion>
          <groupId>com.google.cloud.opentelemetry</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
