<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSX,UTC} %-5level %msg%n</pattern>
    </encoder>
  </appender>

  <logger name="dev.berth" level="${BERTH_LOG_LEVEL:-INFO}"/>

  <!-- Berth reports these libraries' failures itself, once and with the cause. -->
  <logger name="io.fabric8" level="${BERTH_LIBRARY_LOG_LEVEL:-OFF}"/>
  <logger name="io.vertx" level="${BERTH_LIBRARY_LOG_LEVEL:-OFF}"/>
  <logger name="io.javalin" level="${BERTH_LIBRARY_LOG_LEVEL:-OFF}"/>
  <!-- Netty trips over its own listeners when a client closes with connections open. -->
  <logger name="io.netty.util.concurrent.DefaultPromise.rejectedExecution" level="OFF"/>

  <root level="${BERTH_LIBRARY_LOG_LEVEL:-ERROR}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
