# What every glibc Linux target shares. The floors are those of RHEL 8 and Debian 10.
extends: base/common
policy:
  floors:
    glibc: 2.28
    glibcxx: 3.4.25
    cxxabi: 1.3.11
    libgcc: 7.0.0
  system_libraries:
    - ld-linux-*.so.*
    - libc.so.6
    - libdl.so.2
    - libgcc_s.so.1
    - libm.so.6
    - libpthread.so.0
    - librt.so.1
    - libstdc++.so.6
    - libutil.so.1
cmake:
  options:
    CMAKE_BUILD_WITH_INSTALL_RPATH: ON
    CMAKE_INSTALL_RPATH: $ORIGIN;$ORIGIN/../lib
