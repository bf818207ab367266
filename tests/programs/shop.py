"""A small Django site, as a WSGI application: it queries, renders a template and makes JSON."""

import json

import django
from django.conf import settings

settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.contenttypes"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="test",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
)
django.setup()

from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.template import engines  # noqa: E402
from django.urls import path  # noqa: E402

PAGE = engines["django"].from_string(
    "{% for item in items %}<li>{{ item.name|title }}: {{ item.price|floatformat:2 }}{% endfor %}"
)


class Item(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=40)
    price = models.FloatField()

    class Meta:
        app_label = "shop"


def stock():
    if not connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Item)
        Item.objects.bulk_create(Item(name=f"item no. {n}", price=n / 3) for n in range(500))


def find_items():
    return [item for low in range(0, 60, 6) for item in Item.objects.filter(price__gte=low)[:6]]


def describe(items):
    return json.dumps([{"name": item.name, "price": item.price} for item in items] * 3, indent=1)


def handle_order(request):
    stock()
    items = find_items()
    return HttpResponse(PAGE.render({"items": items}) + describe(items))


urlpatterns = [path("", handle_order)]
application = get_wsgi_application()
