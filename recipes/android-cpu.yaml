extends: base/android
description: Android 9 on 64-bit Arm, CPU only
