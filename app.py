"""`python app.py [STUDY...]` opens the dashboard. `app:server` is the WSGI entry."""

import sys

if __name__ == "__main__":
    from gazedash.cli import main, serving

    context = serving.serve.make_context("app.py", sys.argv[1:], resilient_parsing=True)
    main(["serve" if context.params["studies"] else "demo", *sys.argv[1:]], prog_name="gazedash")
else:
    from gazedash.web.server import create_wsgi_app

    server = create_wsgi_app()
