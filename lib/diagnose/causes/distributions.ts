// Which package to install for a module.

/** Modules whose package has another name. */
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

/** Well-known modules whose package has their own name. */
const SAME_NAME = new Set(
  `boto3 botocore catboost click clickhouse_connect confluent_kafka cryptography duckdb elasticsearch
  faker fastavro fastparquet fsspec gcsfs geopandas graphframes great_expectations h3 httpx jinja2
  joblib jsonschema lightgbm loguru lxml matplotlib mlflow networkx nltk numba numpy openpyxl
  oracledb orjson pandas pandera pendulum plotly polars psutil psycopg pyarrow pydantic pydeequ
  pyiceberg pymongo pymysql pyodbc pyproj pytz redis requests s3fs scipy seaborn setuptools shapely
  six spacy sqlalchemy statsmodels structlog tenacity tensorflow torch tqdm transformers
  typing_extensions urllib3 xgboost zstandard`.split(/\s+/),
);

/** Many packages share each of these, and are mostly named after the next word too. */
const NAMESPACE = /^(?:google(?:\.cloud)?|azure(?:\.storage|\.keyvault)?)\b(\.\w+)?/;

export function isWellKnown(module: string): boolean {
  const [name] = module.split(".");
  return NAMESPACE.test(module) || Object.hasOwn(DISTRIBUTIONS, name) || SAME_NAME.has(name);
}

/** Undefined if the module's name does not tell. Anyone may own a package with an unknown name. */
export function distributionOf(module: string): string | undefined {
  const shared = NAMESPACE.exec(module);
  if (!isWellKnown(module) || (shared && !shared[1])) return undefined;
  const name = shared?.[0] ?? module.split(".")[0];
  return Object.hasOwn(DISTRIBUTIONS, name) ? DISTRIBUTIONS[name] : name.replace(/[._]/g, "-");
}
