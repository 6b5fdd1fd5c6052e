// Which package to install for a module.

/** Modules whose package has another name. Any other is taken to have the module's own. */
const DISTRIBUTIONS: Readonly<Record<string, string>> = {
  attr: "attrs",
  bs4: "beautifulsoup4",
  bson: "pymongo",
  cassandra: "cassandra-driver",
  Crypto: "pycryptodome",
  cv2: "opencv-python-headless",
  dateutil: "python-dateutil",
  delta: "delta-spark",
  distutils: "setuptools",
  docx: "python-docx",
  dotenv: "python-dotenv",
  fitz: "pymupdf",
  geohash: "python-geohash",
  git: "gitpython",
  "google.protobuf": "protobuf",
  "google.rpc": "googleapis-common-protos",
  googleapiclient: "google-api-python-client",
  grpc: "grpcio",
  grpc_status: "grpcio-status",
  jose: "python-jose",
  jwt: "pyjwt",
  kafka: "kafka-python",
  mysql: "mysql-connector-python",
  MySQLdb: "mysqlclient",
  OpenSSL: "pyopenssl",
  PIL: "pillow",
  pkg_resources: "setuptools<81",
  psycopg2: "psycopg2-binary",
  sedona: "apache-sedona",
  skimage: "scikit-image",
  sklearn: "scikit-learn",
  snowflake: "snowflake-connector-python",
  sparknlp: "spark-nlp",
  yaml: "pyyaml",
};

/** Many packages share each of these, and are mostly named after the next word too. */
const NAMESPACE = /^(?:google(?:\.cloud)?|azure(?:\.storage|\.keyvault)?)\b(\.\w+)?/;

/** Undefined if the module's name does not tell. */
export function distributionOf(module: string): string | undefined {
  const shared = NAMESPACE.exec(module);
  if (shared && !shared[1]) return undefined;
  const name = shared?.[0] ?? module.split(".")[0];
  return Object.hasOwn(DISTRIBUTIONS, name) ? DISTRIBUTIONS[name] : name.replace(/[._]/g, "-");
}
