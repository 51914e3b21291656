extends: base/common
description: Windows 10 x86-64, CPU only
policy:
  platforms: {windows: [x86_64]}
  # What Windows itself has. The Visual C++ runtime (vcruntime140.dll, msvcp140.dll) is not part of it.
  system_libraries:
    [api-ms-win-*.dll, ucrtbase.dll, msvcrt.dll, ntdll.dll, kernel32.dll, advapi32.dll, user32.dll, gdi32.dll,
     shell32.dll, shlwapi.dll, ole32.dll, oleaut32.dll, ws2_32.dll, iphlpapi.dll, crypt32.dll, bcrypt.dll,
     psapi.dll, dbghelp.dll, version.dll, winmm.dll, userenv.dll]
