"""The teaching app, in Shiny. It calls the library and holds no formula of its own."""
