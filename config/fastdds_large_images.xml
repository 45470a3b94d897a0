<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's usual transports and discovery, with room for raw images: its default 512 KiB of
     shared memory is less than one of them. Other computers are reached as before.
     The sender's setting is the one that counts, so name this file in
     FASTRTPS_DEFAULT_PROFILES_FILE (FASTDDS_DEFAULT_PROFILES_FILE after Jazzy) for each camera
     driver and for `ros2 bag play`. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>any_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>any_udp</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
