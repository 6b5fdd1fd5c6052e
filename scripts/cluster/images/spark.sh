#!/bin/bash
# spark.sh TAG ARCHIVE SPARK_HOME: Spark, Java 17 and Python 3.11, laid out as in Spark's own image.
source "$(dirname "$0")/common.sh"

jvm=/usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture)
python=/usr/lib/python3.11

add_busybox
# Without getconf, Spark reports that its processes use no memory.
cp --remove-destination -L /bin/bash /usr/bin/{python3,pip,env,getconf,tar,gzip} "$ROOT/usr/bin/"
cp -a "$python" "$ROOT/usr/lib/"
rm -rf "$ROOT$python"/{config-*,test,ensurepip}

# Spark's Python image has pip and time zones, but cannot make a virtual environment or compile.
packages=/usr/lib/python3/dist-packages
mkdir -p "$ROOT$packages" "$ROOT"/usr/{share,local/lib/python3.11/dist-packages}
cp -a "$packages"/{{pip,setuptools,wheel}{,-*-info},pkg_resources,_distutils_hack,distutils-precedence.pth} \
  "$ROOT$packages/"
cp -a /usr/share/zoneinfo "$ROOT/usr/share/"

mkdir -p "$ROOT/opt/spark" "$ROOT/opt/java" "$ROOT/usr/lib/locale"
install -d -m 775 -o 185 -g 185 "$ROOT/opt/spark/work-dir"
cp -a "$3"/{bin,sbin,jars,python,examples,data} "$ROOT/opt/spark/"
touch "$ROOT/opt/spark/RELEASE"
chmod +x "$ROOT"/opt/spark/bin/*
install "$(dirname "$0")/spark-entrypoint.sh" "$ROOT/opt/entrypoint.sh"

# Debian's JRE is full of links into /etc: follow them, and skip those that dangle.
(
  cd "$jvm"
  find -L bin/java conf lib release -type f ! -name src.zip ! -name ct.sym \
    -exec cp -L --parents -t "$ROOT/opt/java" {} +
)
# Without this locale the JVM garbles arguments that are not ASCII.
cp -a /usr/lib/locale/C.utf8 "$ROOT/usr/lib/locale/"

add_libraries_of /bin/bash /usr/bin/{python3,env,tar,gzip} "$python"/lib-dynload/*.so \
  "$jvm"/bin/java "$jvm"/lib/server/libjvm.so "$jvm"/lib/lib{java,net,nio,zip,jimage,management}.so
# Native libraries inside Spark's jars and in manylinux wheels link these.
for library in /lib/"$(uname -m)"-linux-gnu/lib{dl.so.2,rt.so.1,pthread.so.0,util.so.1,resolv.so.2,stdc++.so.6,gcc_s.so.1,z.so.1}; do
  install -D "$library" "$ROOT$library"
done

printf 'root:x:0:0::/root:/bin/bash\nspark:x:185:185::/nonexistent:/bin/sh\n' \
  >"$ROOT/etc/passwd"
printf 'root:x:0:\nspark:x:185:\n' >"$ROOT/etc/group"

pack '{
  "User": "spark",
  "WorkingDir": "/opt/spark/work-dir",
  "Entrypoint": ["/opt/entrypoint.sh"],
  "Env": ["PATH=/opt/java/bin:/usr/bin", "JAVA_HOME=/opt/java", "SPARK_HOME=/opt/spark", "LANG=C.UTF-8"]
}'
