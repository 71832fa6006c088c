package dev.berth.kube;

/** A configuration of HAMi's, and what its plugins register. */
final class HamiSamples {
    static final String CONFIG = """
            nvidia:
              knownMigGeometries:
              - models: [A30]
                allowedGeometries:
                - [{name: 1g.6gb, core: 25, memory: 6144, count: 4}]
                - [{name: 1g.6gb, core: 25, memory: 6144, count: 2}, {name: 2g.12gb, core: 50, memory: 12288, count: 1}]
            vnpus:
              configs:
              - commonWord: Ascend910B3
                resourceName: huawei.com/Ascend910B3
                resourceMemoryName: huawei.com/Ascend910B3-memory
                resourceCoreName: huawei.com/Ascend910B3-core
                memoryAllocatable: 60000
                memoryCapacity: 65536
                templates: [{name: vir10, memory: 32768}, {name: vir05, memory: 16384}]
            """;
    static final String FOUR_CARDS =
            "a,10,1000,100,NVIDIA-A100,0,true,0,hami-core:b,10,1000,100,NVIDIA-A10,1,true,1,mps:c,10,1000,100,Tesla T4,1,true,2,hami-core:d,10,1000,100,Tesla T4,2,true,3,hami-core:";
    static final String PROFILES = """
            [{"id":"m","count":7,"devmem":24576,"devcore":100,"type":"A30","mode":"mig","health":true,"migProfiles":[
              {"name":"1g.6gb","memoryMB":5952,"core":25,"placements":[{"start":0,"size":1},{"start":1,"size":1},{"start":2,"size":1},{"start":3,"size":1}]},
              {"name":"2g.12gb","memoryMB":11968,"core":50,"placements":[{"start":0,"size":2},{"start":2,"size":2}]}]}]""";

    private HamiSamples() {}
}
