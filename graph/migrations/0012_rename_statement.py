from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("graph", "0011_zones_of_stored_periods")]

    # The table keeps its name. Django renames the column that points to it in graph_nodeversion_statements.
    operations = [
        migrations.AlterModelTable("Statement", "graph_statement"),
        migrations.RenameModel("Statement", "StoredStatement"),
    ]
