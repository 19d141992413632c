import java.io.File;
import java.io.FileWriter;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * HDFS and YARN with one node each, in the working folder. It writes the clients' settings to
 * conf/, and then opens the port that is its argument, to show that it is ready.
 */
public class MiniCluster {
    public static void main(String[] arguments) {
        try {
            serve(Integer.parseInt(arguments[0]));
        } catch (Throwable error) {
            error.printStackTrace();
            System.exit(1); // or Hadoop's threads would keep the process alive
        }
    }

    static void serve(int port) throws Exception {
        Configuration conf = new YarnConfiguration();
        conf.set("dfs.replication", "1");
        conf.set("yarn.resourcemanager.bind-host", "127.0.0.1");
        conf.set("yarn.nodemanager.bind-host", "127.0.0.1");
        conf.set("yarn.minicluster.yarn.nodemanager.resource.memory-mb", "8192");
        conf.set("yarn.scheduler.capacity.root.queues", "default");
        conf.set("yarn.scheduler.capacity.root.default.capacity", "100");
        conf.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
        conf.set("yarn.minicluster.control-resource-monitoring", "true");
        conf.set("yarn.nodemanager.pmem-check-enabled", "true");
        conf.set("yarn.nodemanager.vmem-check-enabled", "false");
        // Even unchecked, a disk that is nine tenths full at the start would get no containers.
        String disks = "yarn.nodemanager.disk-health-checker.";
        conf.set(disks + "enable", "false");
        conf.set(disks + "max-disk-utilization-per-disk-percentage", "100");
        conf.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100");

        MiniDFSCluster hdfs = new MiniDFSCluster.Builder(conf, new File("hdfs")).build();
        hdfs.waitActive();
        hdfs.getFileSystem().setPermission(new Path("/"), new FsPermission("777"));
        MiniYARNCluster yarn = new MiniYARNCluster("wmil", 1, 1, 1);
        yarn.init(conf);
        yarn.start();
        yarn.waitForNodeManagersToConnect(60_000);

        Configuration client = new Configuration(false);
        client.set("fs.defaultFS", hdfs.getURI().toString());
        client.set("dfs.replication", "1");
        for (String part : new String[] {"", "scheduler.", "webapp."}) {
            String key = "yarn.resourcemanager." + part + "address";
            client.set(key, yarn.getConfig().get(key));
        }
        new File("conf").mkdir();
        for (String name : new String[] {"core", "hdfs", "yarn"}) {
            try (Writer file = new FileWriter("conf/" + name + "-site.xml")) {
                client.writeXml(file);
            }
        }
        try (ServerSocket ready = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            while (true) {
                ready.accept().close();
            }
        }
    }
}
