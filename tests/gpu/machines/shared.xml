<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x1" allowed_nodeset="0x1" gp_index="7">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="4">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="6"/>
      <object type="Bridge" gp_index="3" bridge_type="0-1" depth="0" bridge_pci="0000:[0f-10]">
        <object type="Bridge" gp_index="2" bridge_type="1-1" depth="1" bridge_pci="0000:[10-10]" pci_busid="0000:0f:00.0" pci_type="0604 [10b5:8747] [0000:0000] ca">
          <object type="PCIDev" gp_index="1" pci_busid="0000:10:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1"/>
        </object>
      </object>
    </object>
  </object>
</topology>
<!-- One GPU, which all ranks share. -->
