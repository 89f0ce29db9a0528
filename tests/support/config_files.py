"""Settings as projects really write them. `§` stands for a secret value, and each has the word "billing" to keep."""

CONFIG_FILES = {
    "config/database.yml": "production:\n  database: billing\n  password: §\n  pool: 5\n",
    "config/erb.yml": "billing:\n  password: <%= ENV.fetch('DB_PASSWORD') { '§' } %>\n",
    "docker-compose.yml": (
        "services:\n  billing:\n    environment:\n      POSTGRES_PASSWORD: § # for now\n"
        "    command: redis-server --requirepass §\n"
    ),
    "compose.yaml": 'billing:\n  environment:\n    - MYSQL_ROOT_PASSWORD=§\n    - "RABBITMQ_DEFAULT_PASS=§"\n',
    "flow.yml": "billing: {user: app, password: §, port: 1}\nother:\n  password: >-\n    §\n",
    "application.yml": "billing:\n  password: ${DB_PASSWORD:§}\n  client-secret: '§'\n  api-token: §\n",
    "deployment.yaml": "env:\n  - name: DB_PASSWORD\n    value: §\n  - name: APP\n    value: billing\n",
    "manifest.yaml": "stringData:\n  dsn: §\n  ca: |\n    §\nkind: Secret\n---\ndata:\n  app: billing\n",
    "settings.py": (
        "DATABASES = {'default': {'NAME': 'billing', 'PASSWORD': '§'}}\nSECRET_KEY: str = \"§\"\n"
        "EMAIL_HOST_PASSWORD = os.environ.get('EMAIL_PASSWORD', '§')\n"
    ),
    "db.py": 'billing = connect(user="app", password="§")\n',
    "config.js": "module.exports = { db: 'billing', password: process.env.DB_PASS || '§', apiKey: \"§\" };\n",
    "application.properties": "spring.datasource.name=billing\nspring.datasource.password=§\nmail.password : §\n",
    "app.ini": "[billing]\npassword = §\n; old_password = §\nsmtp_pass=§\n",
    "appsettings.json": (
        '{"ConnectionStrings": {"Main": "Server=db;Database=billing;User Id=sa;Password=§;"},\n'
        ' "Smtp": {"Password": "§"}, "ClientSecret": "§"}\n'
    ),
    "task.json": '{"environment": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "APP", "value": "billing"}]}\n',
    "wp-config.php": "<?php\ndefine( 'DB_NAME', 'billing' );\ndefine( 'DB_PASSWORD', '§' );\n$c = ['pass' => '§'];\n",
    "config.toml": '[billing]\npassword = "§"\nurl = "postgres://app:§@db/app"\n',
    "settings.xml": (
        '<server><id>billing</id>\n<password>§</password>\n<property name="jdbc.password" value="§"/>\n'
        '<property name="connection.password">§</property>\n<name>ssl.password</name>\n<value>§</value></server>\n'
    ),
    "Web.config": '<add key="SmtpPassword" value="§" />\n<add connectionString="Database=billing;Pwd=§" />\n',
    "Dockerfile": "FROM billing\nENV DB_PASSWORD §\nENV A=1 API_TOKEN=§ B=2\nARG NPM_PASSWORD=§\nRUN mysql -p§\n",
    "config.json": '{"a": "Password=§;Database=billing", "b": "host=db password=§ port=1"}\n',
    "local_settings.py": 'NAME = "billing"\nSECRET_KEY = (\n    "§"\n)\n',
    "build.gradle": "keyAlias 'billing'\nstorePassword '§'\n",
    "redis.conf": "dbfilename billing\nrequirepass §\n",
    "main.tf": 'variable "db_password" {\n  type    = string\n  default = "§"\n}\nname = "billing"\n',
    ".yarnrc.yml": "npmScopes: billing\nnpmAuthToken: §\n",
    "deploy.sh": "export PGPASSWORD=§\ncurl -u admin:§ billing\n",
    "init.sql": "CREATE USER billing WITH PASSWORD '§';\nCREATE USER b IDENTIFIED BY '§';\n",
    "app.service": '[Service]\nEnvironment="DB_PASSWORD=§"\nUser=billing\n',
    "jdbc.properties": "url=jdbc:mysql://db/billing?user=app&password=§&ssl=true\n",
}
