from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from project.accounts.views import entrance, own, team

urlpatterns = [
    path("setup/<slug:key>/", entrance.setup, name="setup"),
    path("login/", entrance.SignIn.as_view(), name="login"),
    path("logout/", login_not_required(LogoutView.as_view(next_page="login")), name="logout"),
    path("password/", entrance.forgotten, name="forgotten_password"),
    path("password/<slug:public_id>/<slug:key>/", entrance.choose_password, name="choose_password"),
    path("settings/", own.profile, name="settings"),
    path("settings/password/", own.password, name="password"),
    path("settings/tokens/", own.token_list, name="tokens"),
    path("settings/tokens/<slug:public_id>/revoke/", own.revoke_token, name="revoke_token"),
    path("users/", team.everyone, name="users"),
    path("users/invite/", team.invite, name="invite"),
    path("users/groups/", team.group_list, name="groups"),
    path("users/groups/remove/", team.remove_group, name="remove_group"),
    path("users/<slug:public_id>/", team.person, name="person"),
    path("users/<slug:public_id>/deactivate/", team.set_active, {"active": False}, name="deactivate"),
    path("users/<slug:public_id>/reactivate/", team.set_active, {"active": True}, name="reactivate"),
    path("users/<slug:public_id>/link/", team.password_link, name="password_link"),
]
