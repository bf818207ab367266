/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The native method of Scenes.java, which calls back into Java. */
#include <jni.h>

JNIEXPORT void JNICALL Java_Scenes_inC (JNIEnv *env, jclass class);

JNIEXPORT void JNICALL
Java_Scenes_inC (JNIEnv *env, jclass class)
{
  jmethodID running = (*env)->GetStaticMethodID (env, class, "running", "()Z");
  jmethodID spin = (*env)->GetStaticMethodID (env, class, "spin", "(I)V");

  while ((*env)->CallStaticBooleanMethod (env, class, running))
    (*env)->CallStaticVoidMethod (env, class, spin, 20000);
}
