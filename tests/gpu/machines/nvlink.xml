<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3" gp_index="23">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="9">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="10"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="11"/>
      <object type="Bridge" gp_index="4" bridge_type="0-1" depth="0" bridge_pci="0000:[0f-10]">
        <object type="Bridge" gp_index="3" bridge_type="1-1" depth="1" bridge_pci="0000:[10-10]" pci_busid="0000:0f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="1" pci_busid="0000:10:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="2" name="nvml0" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="8" bridge_type="0-1" depth="0" bridge_pci="0000:[1f-20]">
        <object type="Bridge" gp_index="7" bridge_type="1-1" depth="1" bridge_pci="0000:[20-20]" pci_busid="0000:1f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="5" pci_busid="0000:20:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="6" name="nvml1" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="20">
      <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="21"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="22"/>
      <object type="Bridge" gp_index="15" bridge_type="0-1" depth="0" bridge_pci="0000:[2f-30]">
        <object type="Bridge" gp_index="14" bridge_type="1-1" depth="1" bridge_pci="0000:[30-30]" pci_busid="0000:2f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="12" pci_busid="0000:30:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="13" name="nvml2" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="19" bridge_type="0-1" depth="0" bridge_pci="0000:[3f-40]">
        <object type="Bridge" gp_index="18" bridge_type="1-1" depth="1" bridge_pci="0000:[40-40]" pci_busid="0000:3f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="16" pci_busid="0000:40:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="17" name="nvml3" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="4" kind="25" name="NVLinkBandwidth">
    <indexes length="34">OSDev:2 OSDev:6 OSDev:13 OSDev:17 </indexes>
    <u64values length="104">1000000 50000 50000 50000 50000 1000000 50000 50000 50000 50000 1000000 50000 50000 50000 50000 1000000 </u64values>
  </distances2hetero>
</topology>
<!-- Two packages with two GPUs each, and NVLink between all four. -->
