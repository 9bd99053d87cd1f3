<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x1" allowed_nodeset="0x1" gp_index="18">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="15">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="16"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="17"/>
      <object type="Bridge" gp_index="5" bridge_type="0-1" depth="0" bridge_pci="0000:[0f-10]">
        <object type="Bridge" gp_index="4" bridge_type="1-1" depth="1" bridge_pci="0000:[10-10]" pci_busid="0000:0f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="2" pci_busid="0000:10:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="3" name="nvml0" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="9" bridge_type="0-1" depth="0" bridge_pci="0000:[1f-20]">
        <object type="Bridge" gp_index="8" bridge_type="1-1" depth="1" bridge_pci="0000:[20-20]" pci_busid="0000:1f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="6" pci_busid="0000:20:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="7" name="nvml1" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="13" bridge_type="0-1" depth="0" bridge_pci="0000:[2f-30]">
        <object type="Bridge" gp_index="12" bridge_type="1-1" depth="1" bridge_pci="0000:[30-30]" pci_busid="0000:2f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="10" pci_busid="0000:30:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1">
            <object type="OSDev" gp_index="11" name="nvml2" subtype="NVML" osdev_type="1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="14" bridge_type="0-1" depth="0" bridge_pci="0000:[c0-c0]">
        <object type="PCIDev" gp_index="1" subtype="NVSwitch" pci_busid="0000:c0:00.0" pci_type="0680 [10de:1af1] [10de:13b8] a1"/>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="4" kind="25" name="NVLinkBandwidth">
    <indexes length="34">OSDev:3 OSDev:7 OSDev:11 PCIDev:1 </indexes>
    <u64values length="70">1000000 0 0 300000 0 1000000 0 300000 0 0 1000000 0 300000 300000 0 0 </u64values>
  </distances2hetero>
</topology>
<!-- Three GPUs, of which the first two are on an NVSwitch. -->
